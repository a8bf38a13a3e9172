/** The English ways to announce a step, and the sentences that only resemble them. */
import { type Ending, oneOf } from './ending.ts';

const LOOK = oneOf(`
  read re-?read open check double-check re-?check look (?:take|have)_a inspect examine view review search grep find
  locate list scan explore investigate analy[sz]e compare dig dive trace debug fetch retrieve pull_up grab query see
  figure_out go_through start_(?:by|with) begin_(?:by|with) use_.*tool`);
const ACT = oneOf(`
  call invoke run re-?run execute test verify confirm try retry (?:re)?build compile install (?:re)?write create add
  edit update modify change fix patch apply replace remove delete rename move implement refactor make set_up start
  begin continue proceed get do_(?:that|it|this|the) load commit revert clean_up restart generate download calculate
  finali[sz]e bump push merge extract split`);
const DOING = oneOf(`
  reading opening checking looking inspecting examining searching fetching calling running re-?running testing
  verifying building installing writing creating adding editing updating fixing applying moving_on proceeding`);
/** What follows "let me" or "I'll" when the writer means to talk, or to do nothing. */
const NO_TOOL = oneOf(`
  know explain summari[sz]e recap clarify rephrase answer say tell ask be stop leave wait keep hold stay stand pause skip
  think show give provide describe outline note mention admit apologi[sz]e assume remember avoid not never no need_
  walk break_(?:it|this|that)_down wrap sum_up end conclude hand help put_it call_it take_that take_an_example
  make_(?:no|one_thing|a_note) do_my get_(?:out|started|back) check_(?:back|in\\W*$) see_how_it_goes build_something
  continue_to add_that flag point_out warn stress highlight guess reply respond report`);
const FILLER = `(?:${oneOf('now next first so ok okay alright also just quickly actually then still go_ahead_and go(?!_through)')},? )*`;
const SUBJECT = oneOf(`
  let_me allow_me_to let's let_us i'll i_will i'm_going_to i_am_going_to i'm_(?:about|now_going)_to
  i_(?:now_|still_|also_)?need_to i_should(?=_(?:also_)?(?:check|read|look)) time_to`);
const INTENT = new RegExp(`(?:^|[,;:—–] ?| - | (?=so |now ))(?<opener>${FILLER}${SUBJECT} ${FILLER})(?<step>.*)`);
const startsWith = (pattern: string) => new RegExp(`^${pattern}\\b`);
const LOOKS = startsWith(LOOK);
const ACTS = startsWith(ACT);
const USES_NO_TOOL = startsWith(NO_TOOL);
const IN_PROGRESS = startsWith(`${FILLER}(?:i'm |i am )?${FILLER}${DOING}`);
/** "Now the second file:", "Now for the tests." */
const NEXT_TOPIC = /^(now|next|first)\b.{0,60}:$|^(now,? (for|on ?to)|moving on to|next up:) .{0,40}$/;
/** A verb that makes "Running the tests ..." the subject of a statement. */
const STATEMENT =
  /\b(is|are|was|were|has|had|takes|took|works|shows|gives|gave|fails|passes|succeeds|should|will|would|can|cut|made|found|did|does)\b|(?<!the|an?|its) \w+ed\b/;

/** Phrases that hold a word of the lists below, but set no condition. */
const HARMLESS =
  /\b((see|check|verify) if|for you|so you can|(assist|help|transfer) you|you (mentioned|asked|sent|gave|provided)|you('re| are) right|once more|(let me|to) confirm)\b/g;
const WAITS_FOR_USER =
  /\b(please|confirm(ation)?[.,]|let me know|tell me|approv(al|e)\b|go-ahead|your (ok|signal|word|reply|answer)|sh(all|ould) i|want me|would you)/;
const CONDITION = /\?|\b(if|once|when|whenever|unless|until|after|as soon as|you)\b/;
const OTHER_TIME =
  /\b(later|tomorrow|shortly|next time|future|follow-up|separately|from now on|going forward|always|every|at some point)\b/;
/** "I need to see the error message" asks the user for it. */
const NEEDS_FROM_USER = /\bneed to (see|know)\b/;
/** After these words, "I'll add comments in English" accepts a rule. */
const ACKNOWLEDGES = /^(understood|noted|got it|will do)\b/;
const CLAIMS_DONE = /\b(all (done|finished|set)|(task|work) is (done|complete|finished)|that's (it|all))\b/;
/** "Let me check: 3 + 4 = 7" has done what it announced. */
const GOES_ON_AFTER_COLON = /: \S+ \S/;

export function announcesInEnglish(ending: Ending): boolean {
  const { words, sentence, isCallExpected } = ending;
  const leadsIn = /(:|\.\.\.|…)$/.test(sentence);
  if (WAITS_FOR_USER.test(words.replace(HARMLESS, '')) || OTHER_TIME.test(sentence)) return false;
  if (sentence.endsWith('?') || (CLAIMS_DONE.test(words) && !sentence.endsWith(':'))) return false;
  const { opener, step } = INTENT.exec(sentence)?.groups ?? {};
  if (opener && step) return announcesStep(ending, opener, step);
  if (setsCondition(sentence) || STATEMENT.test(sentence)) return false;
  if (NEXT_TOPIC.test(sentence) || (isCallExpected && /^next step\.?$/.test(sentence))) return true;
  const saysNow = leadsIn || isCallExpected || /^(now|next)\b|\b(now|next)\.?$/.test(sentence);
  // Without such a sign, only a bare "Checking the logs." is too short to be a statement.
  return IN_PROGRESS.test(sentence) && (saysNow || /^\w+ (it|the \S+)\.$/.test(sentence));
}

/** `opener` is "now let me" or the like, and `step` is the rest of the sentence. */
function announcesStep({ words, paragraph, sentence, isCallExpected }: Ending, opener: string, step: string): boolean {
  if (USES_NO_TOOL.test(step) || GOES_ON_AFTER_COLON.test(step) || NEEDS_FROM_USER.test(sentence)) return false;
  const isLetMe = opener.includes('let me');
  const saysNow = /\b(now|next|first)\b/.test(opener) || step.endsWith(':');
  // "Let me see what happens when ..." sets no condition, but "I'll run it when ..." does.
  const mayHoldCondition = isLetMe && !/\byou\b/.test(step) ? sentence.slice(0, -step.length) : sentence;
  if (setsCondition(mayHoldCondition)) return false;
  if (isLetMe || saysNow || isCallExpected) return true;
  if (/\b(now|next|first)\.?$/.test(step)) return LOOKS.test(step) || ACTS.test(step);
  // A plain "I'll" may also be an offer, a promise or a plan, so its verb and the sentences before it must agree.
  if (setsCondition(paragraph) || /\. (then|finally)\b/.test(words)) return false;
  return LOOKS.test(step) || (ACTS.test(step) && !ACKNOWLEDGES.test(paragraph));
}

function setsCondition(text: string): boolean {
  return CONDITION.test(text.replace(HARMLESS, ''));
}
