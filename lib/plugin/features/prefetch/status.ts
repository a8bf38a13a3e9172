/** The lines about prefetch in `/slipstream`. */
import { counted, type Say } from '../../../rules/language.ts';
import { fieldsOf, isTextList } from '../../../rules/values.ts';
import type { Sidecar } from './sidecar.ts';

const ANSWER_TIMEOUT_MS = 500;
const MAX_LISTED = 5;

export async function describePrefetch(
  sidecar: Sidecar,
  { hasGuessRules, resting }: { hasGuessRules: boolean; resting: string[] },
  say: Say,
): Promise<string[]> {
  const state = sidecar.state();
  if (state.kind === 'down') return [say(`sidecar down: ${state.reason}`, `辅助进程已停止：${state.reason}`)];
  if (state.kind === 'not started') {
    return [
      hasGuessRules
        ? say(
            'guesses are allowed; the sidecar starts with the next request that has one of those tools',
            '已允许预取；下一个带有这些工具的请求会启动辅助进程',
          )
        : say(
            'idle until you allow tools: /slipstream trust SERVER guess',
            '空闲，需先允许工具：/slipstream trust SERVER guess',
          ),
    ];
  }

  const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  const [stats, drift] = await Promise.all(
    ['gw_stats', 'gw_tool_catalog'].map((tool) => sidecar.ask(tool, {}, signal)),
  );
  const listed = (label: string, names: unknown) => {
    if (!isTextList(names) || !names.length) return [];
    const more = names.length - MAX_LISTED;
    return [
      label + names.slice(0, MAX_LISTED).join(', ') + (more > 0 ? say(` and ${more} more`, `，另有 ${more} 个`) : ''),
    ];
  };
  const { steps } = fieldsOf(stats?.model);
  const learned =
    typeof steps === 'number' ? say(`, learned from ${counted(steps, 'step')}`, `，已学习 ${steps} 步`) : '';
  const { guesses, hits } = fieldsOf(stats?.upstream);
  return [
    say(`sidecar running as process ${state.pid}`, `辅助进程运行中，进程号 ${state.pid}`) + learned,
    ...(guesses ? [say(`upstream guesses: ${guesses}, hits ${hits}`, `上游预取 ${guesses} 次，命中 ${hits} 次`)] : []),
    ...listed(say('resting after misses: ', '连续未命中，暂停预取：'), resting),
    ...listed(say('drift, learned but gone: ', '已学习但不再存在的工具：'), drift?.missing),
    ...listed(say('drift, parameters changed: ', '参数已变化的工具：'), drift?.changed),
    ...listed(say('notices: ', '提示：'), stats?.notices),
  ];
}
