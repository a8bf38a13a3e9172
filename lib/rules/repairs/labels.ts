/** The label under which each repair is counted, and its name for people. */
import type { Say } from '../language.ts';

const NAMES = {
  retry: ['gateway fault', '网关故障'],
  blank: ['blank response', '空白回复'],
  'missing-end': ['missing end marker', '缺少结束标记'],
  silence: ['silent stream', '响应中途静默'],
  loop: ['looping output', '输出循环'],
  'call-id': ['bad call id', '调用 ID 有误'],
  'nameless-call': ['call with no name', '调用缺少名称'],
  'tool-name': ['misspelt tool name', '工具名有误'],
  'broken-json': ['arguments not JSON', '参数不是 JSON'],
  arguments: ['misshapen arguments', '参数格式有误'],
  'leaked-call': ['leaked DSML call', '泄漏的 DSML 调用'],
  'stray-closers': ['stray DSML tags', '多余的 DSML 标签'],
  resend: ['call written as text', '调用被写成文本'],
  announcement: ['call announced but not made', '预告调用后停止'],
  'token-limit': ['token limit', '达到 token 上限'],
  'soft-interrupt': ['wait ended by a steer', '等待被新消息打断'],
} as const;

export type Rule = keyof typeof NAMES;

/** What went wrong, as a short phrase. A label that another version stored is shown as it is. */
export function repairName(rule: string, say: Say): string {
  if (!Object.hasOwn(NAMES, rule)) return rule;
  const [english, chinese] = NAMES[rule as Rule];
  return say(english, chinese);
}
