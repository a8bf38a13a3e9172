/** The Chinese ways to announce a step, and the sentences that only resemble them. */
import { type Ending, oneOf } from './ending.ts';

const LOOK = oneOf('读 查 检查 看 打开 搜 排查 定位 确认 分析 了解 找 列出');
const ACT = oneOf(`
  运行 执行 跑 测试 验证 修改 改 修复 更新 编辑 写 创建 新建 添加 删除
  安装 构建 编译 调用 获取 实现 继续 开始 处理 试 提交 重启 启动 清理 生成 替换 重构 补 调整 下载`);
const STEP = `(?:${LOOK}|${ACT})`;
const NOW = oneOf('现在 接下来 下面 接着 下一步 首先 先 马上 立即 这就 正在 继续');
const SUBJECT = `(?:让我们?|我们?(?:${NOW}|来|将|去|再|(?=[看查检][看查]?一?下|看看))|我还?(?:要|需要|会|准备)|${NOW}，?我们?)`;
/** "让我看看 b.txt", "接下来我会运行测试". */
const WITH_SUBJECT = new RegExp(`${SUBJECT}[^，。]{0,16}?${STEP}`);
/** "现在运行测试". The same words can tell the user what to do ("先运行迁移") or state a result, so less is accepted. */
const WITHOUT_SUBJECT = new RegExp(
  `(?:^|，)(?:${NOW}[来去再先]?(?:${LOOK}|${ACT}.*[:：…]$)|(?:现在|接下来|继续)，?(?:来|重新)?${ACT})`,
);
const INSTRUCTS_OR_STATES =
  /然后|点击|只|是|为|速度|率|结果[^。：]|时间|耗时|都|会|没|不|通过|失败|(运行|执行) ?[a-z][^：:]*$/;

/** Phrases that hold a word of the lists below, but set no condition and report no result. */
const HARMLESS = /[帮为给][你您]|[你您](的|提到|说得对)|请求|已有|之后的|的说明|过程|(是否|能否|有没有)[^，。]*/g;
const WAITS_FOR_USER = /请|吗|是否需要|告诉我|我[会就将先]?等/;
const CONDITION_OR_OTHER_TIME =
  /[?？]|如果|如需|如有|若|的话|[你您]|稍后|以后|之后|下次|每次|后续|[认成束准]后|等待|才能|会(在.*前|用)/;
/** The step is over, is declined, or is only talk. */
const NO_STEP =
  /已|了(?!解)|过|先不|不会|不再|无法|即可|可以|就能|更[快慢好]|正常|成功|建议|总结|说明|解释|保持|到这里|开始吧/;
const CLAIMS_DONE = /全部完成|任务已?完成/;

export function announcesInChinese({ words, paragraph, sentence: written, isCallExpected }: Ending): boolean {
  const sentence = written.replace(HARMLESS, '');
  const leadsIn = /[:：]$/.test(written);
  const isImmediate = leadsIn || /让我|现在/.test(sentence);
  if (WAITS_FOR_USER.test(words.replaceAll('请求', '')) || /[?？]$/.test(written)) return false;
  if (CONDITION_OR_OTHER_TIME.test(isImmediate ? sentence : paragraph.replace(HARMLESS, ''))) return false;
  if ((CLAIMS_DONE.test(words) && !leadsIn) || (!isImmediate && /。(然后|最后)/.test(words))) return false;
  if (isCallExpected && /^下一步。?$/.test(sentence)) return true;
  const intent = WITH_SUBJECT.exec(sentence) ?? (!INSTRUCTS_OR_STATES.test(sentence) && WITHOUT_SUBJECT.exec(sentence));
  return !!intent && !NO_STEP.test(sentence.slice(intent.index));
}
