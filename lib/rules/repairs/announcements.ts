/** Recognises a response that says it is about to use a tool, and stops. Questions, offers and plans are not that. */

const oneOf = (words: string) => `(?:${words.replaceAll(' ', '|').replaceAll('_', ' ')})`;

const VERB = oneOf(
  'read re-?read open check double-check re-?check look take have_a inspect examine view review search grep find ' +
    'locate list scan explore investigate analy[sz]e compare dig dive trace debug fetch retrieve pull_up grab query call invoke ' +
    'use_.*(?:to|tool) run re-?run execute test verify confirm try retry build rebuild compile install write rewrite ' +
    'create add edit update modify change fix patch apply replace remove delete rename move implement refactor make ' +
    'set_up start begin continue proceed get do_(?:that|it|this|the) see load commit',
);
const DOING = oneOf(
  'reading opening checking looking inspecting examining searching fetching calling running re-?running testing ' +
    'verifying building installing writing creating adding editing updating fixing applying moving_on proceeding',
);
const FILLER = `(?:${oneOf('now next first so ok okay also just quickly actually then still go_ahead_and go')},? )*`;
const SUBJECT = oneOf(
  "let_me let's let_us i'll i_will i'm_going_to i_am_going_to i'm_about_to i_(?:now_|still_)?need_to time_to",
);
const CLAUSE = '(?:^|[,;:—–] ?| - )';
const INTENT = new RegExp(`${CLAUSE}${FILLER}${SUBJECT} ${FILLER}${VERB}\\b`);
const INTENT_BEFORE_COLON = new RegExp(`^(?:now|next)\\b.{0,60}:$|${CLAUSE}${FILLER}${SUBJECT} .*:$`);
const IN_PROGRESS = new RegExp(`^${FILLER}(?:i'm |i am )?${FILLER}${DOING}\\b`);
const SAYS_NOW = /^(now|next)\b|\b(now|next)\.?$|(:|\.\.\.|…)$/;
/** A sentence that goes on to state something: "Running the tests now takes a second." */
const STATEMENT = /\b(is|are|was|were|takes|works|shows|gives|fails|passes|should|will|would)\b/;

const ZH_LOOK = oneOf('读 查看 检查 查找 查一 查询 看 打开 搜索 排查 定位 确认一下 分析');
const ZH_ACT = oneOf(
  '运行 执行 跑 测试 验证 修改 改 修复 更新 编辑 写 创建 添加 删除 安装 构建 编译 调用 获取 实现 继续 开始 处理 试',
);
const ZH_NOW = oneOf('现在 接下来 下面 接着 下一步 首先 先 马上 立即 这就 正在 继续');
const ZH_SUBJECT = `(?:让我们?|我们?(?:${ZH_NOW}|来|将|去|再)|我还?(?:要|需要|会|准备)|${ZH_NOW}，?我们?)`;
const ZH_INTENT = new RegExp(`${ZH_SUBJECT}[^，。]{0,16}(?:${ZH_LOOK}|${ZH_ACT})`);
const ZH_IMPLIED = new RegExp(`(?:^|，)${ZH_NOW}[来去再先]?(?:${ZH_LOOK}|开始|继续|${ZH_ACT}.*[:：…]$)`);
const ZH_NOT_INTENT = /已|了(?!解)|过(?!程)|不会|不再|无法|即可|可以|就能|更[快慢好]|正常|成功|建议|总结|说明|解释/;

/** Phrases that hold a doubtful word and raise no doubt. */
const HARMLESS =
  /\b((see|check|verify) if|for you|so you can|(assist|help) you|you (mentioned|asked|sent|gave)|let me confirm)\b|[帮为给][你您]|[你您](的|提到)|请求/g;
const ASKS_FOR_PATIENCE =
  /[,，]? ?((just |one )?(a )?moment(, please)?|please (wait|hold on|give me)( a moment)?|请?稍[等候](一下|片刻)?)[.。!！…]*$/;
const WAITS_FOR_USER =
  /\b(please|confirm(ation)?[.,]|let me know|tell me|approv(al|e)\b|go-ahead|sh(all|ould) i|want me|would you)|请|吗|是否需要|我[会就将先]?等/;
/** The writer is asking, setting a condition, or speaking of another time. */
const NOT_NOW = new RegExp(
  '[?？]|\\b(if|once|when|whenever|unless|until|after|as soon as|you|later|tomorrow|next time|future|follow-up|' +
    "separately|from now on|going forward|make sure|that's (it|all)|call it|keep in mind|a note)\\b|" +
    '如果|如需|如有|若|的话|[你您]|稍后|以后|之后|下次|后续|[认成束准]后|等待',
);
/** These promise a step at once. "I'll" may also describe a plan, so the sentences before it count too. */
const IMMEDIATE = /\b(let me|now)\b|让我|现在|[:：]$/;
const CLAIMS_DONE = /\b(all (done|finished|set)|(task|work) is (done|complete|finished))\b|全部完成|任务已?完成/;
const LISTS_STEPS = /\. (then|finally)\b|。(然后|最后)/;
const NOT_PROSE = /^(\s*([-*+>|#]|\d+[.)、])\s| {4}|\t)|(```|~~~|["”」])$/;
const AFTER_SENTENCE = /(?<=[.!?] |[。！？\n])(?=.)/;
const READ_LENGTH = 600;

/** `lostCall` says that tags show a call to have been lost after the text, so a weaker sign is enough. */
export function announcesCall(text: string, lostCall = false): boolean {
  const ending = text.trimEnd().slice(-READ_LENGTH);
  if (NOT_PROSE.test(ending.slice(ending.lastIndexOf('\n') + 1))) return false;
  const words = plainWords(ending).replace(ASKS_FOR_PATIENCE, '');
  const sentence = words.split(AFTER_SENTENCE).at(-1) ?? '';
  const isImmediate = IMMEDIATE.test(sentence);
  const paragraph = words.slice(words.lastIndexOf('\n\n') + 1);
  if (WAITS_FOR_USER.test(words.replace(HARMLESS, ''))) return false;
  if (NOT_NOW.test((isImmediate ? sentence : paragraph).replace(HARMLESS, ''))) return false;
  if (CLAIMS_DONE.test(words) && !/[:：]$/.test(sentence)) return false;
  if (!isImmediate && LISTS_STEPS.test(words)) return false;
  if (INTENT.test(sentence) || INTENT_BEFORE_COLON.test(sentence)) return true;
  if (IN_PROGRESS.test(sentence)) return !STATEMENT.test(sentence) && (lostCall || SAYS_NOW.test(sentence));
  if (lostCall && /^(next step|下一步)[.。]?$/.test(sentence)) return true;
  const chinese = ZH_INTENT.exec(sentence) ?? ZH_IMPLIED.exec(sentence);
  return !!chinese && !ZH_NOT_INTENT.test(sentence.slice(chinese.index));
}

/** The text without its last sentence, if that only announces a call. */
export function withoutAnnouncement(text: string): string {
  const trimmed = text.trimEnd();
  if (!announcesCall(trimmed, true)) return trimmed;
  const sentence = trimmed.slice(-READ_LENGTH).split(AFTER_SENTENCE).at(-1) ?? '';
  return trimmed.slice(0, -sentence.length).trimEnd();
}

function plainWords(text: string): string {
  return text
    .toLowerCase()
    .replaceAll('’', "'")
    .replaceAll('**', '')
    .replace(/`[^`]*`/g, 'code')
    .trim();
}
