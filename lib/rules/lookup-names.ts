/**
 * Says what a tool's name suggests: a lookup, a write, or a result that depends on the order of calls.
 * A name is only ever one of two signs. When in doubt it rules a tool out, which costs speed and nothing else.
 */
import { memoized } from './memo.ts';
import { shortName } from './names.ts';

export type NameSign = 'lookup' | 'write' | 'order' | 'none';

const wordSet = (words: string) => new Set(words.trim().split(/\s+/));

const LOOKUP_VERBS = wordSet(`get list ls read search find query retrieve describe lookup fetch show view count
  inspect check grep diff compare explain whois whoami`);
/** These make a lookup of a name that ends in one, such as `git_status`. */
const LOOKUP_ENDINGS = wordSet(`status info details history stats statistics summary metadata schema tree log logs
  exists getter searcher reader`);

/** These say nothing either way, but what follows them is a noun, as in `calculate_refund`. */
const NEUTRAL_VERBS = wordSet('analyze analyse calculate compute estimate extract generate parse summarize validate');

/** Writes wherever they stand, as in `get_or_create` and `getset`. */
const WRITE_VERBS = wordSet(`accept ack acknowledge acquire activate add allocate append apply approve assign attach
  cancel clear configure consume create customize deactivate decr decrement del delete destroy detach disable discard
  dismiss drop edit enable enqueue erase exec execute expire expunge flush getdel getex getset incr increment init
  initialize insert invalidate invoke kill lease lock manage mark mkdir modify move mutate mv optimize overwrite
  persist populate protect prune publish purge put refresh register reject remove rename renew reopen replace reserve
  reset restore revert revoke rm rmdir rollback rotate save send set submit terminate touch truncate update upload
  upsert wipe write`);
/** Writes unless a lookup verb comes first and makes nouns of them: `post_message` writes, `get_post` does not. */
const VERBS_OR_NOUNS = wordSet(`abort archive backup ban block book bookmark build bump buy call change charge
  checkout claim clean cleanup click clone close commit complete confirm connect copy deploy deposit disconnect
  dispatch do download drag email empty end eval evaluate export fill finish fix flag follow forget fork format
  forward give grant handle hide import install interact invite join launch leave like link login logout make merge
  migrate mount mute navigate new notify patch pause pay perform pin place play post press provision pull purchase
  push react rebase reboot record redeem refund remember reply report resize resolve resume retry run scale schedule
  sell share ship shutdown sign simulate snooze sort spawn stage star start stash stop store subtract suspend swap
  sync track trade transfer transition trash trigger type undo upgrade use vote withdraw`);
/** Mostly nouns, so they are writes only in a name with no sign of a lookup: `issue_read`, but `issue_token`. */
const MOSTLY_NOUNS = wordSet('comment index issue label log message order release request return tag');
/** A result that depends on what ran before, or a call that moves a cursor. */
const ORDER_WORDS = wordSet(`await capture dequeue drain focus listen next poll pop receive screenshot select sleep
  subscribe unsubscribe switch think thought thoughts toggle wait watch`);

const PREPOSITIONS = wordSet('to from for in into on of with');
const JOINING_WORDS = / (?:and|or|then|n) /;
const WRITE_PHRASES = new RegExp(
  [
    String.raw`\b(check|log|clock) (in|out)\b|^log (status|stats|details|info|summary)|\bgit fetch\b|\bas (un)?read\b`,
    String.raw`\bopen (an? )?(issue|pull|pr|ticket|case|account|position|order|session|connection|transaction)\b`,
    String.raw`\bgenerate\b.* (key|token|password|secret|invoice|link|url|id)s?\b`,
    // Words that were run together, as in `deletenote`, but not other forms of the verb, as in `updates`.
    String.raw`\b(create|delete|remove|update|insert|write|send|upload)(?!(s|e?d|e?rs?|ing|ions?|able)\b)[a-z]`,
    '删|改|写|建|添|增|更新|发送|发布|保存|设置|提交|取消|执行|上传|移|清',
  ].join('|'),
);
const ORDER_PHRASES = /thinking\b|\b(process|terminal|shell|command|job) output\b|等待/;
const CHINESE_LOOKUPS = /查|获取|搜索|读取|列出|列表/;

/** `name` is the server's own name for the tool, or dsh's full name. */
export function signOf(name: string): NameSign {
  return signOfShortName(shortName(name));
}

const signOfShortName = memoized((name): NameSign => {
  const text = wordsOf(name)
    .replace(/\b(pull|merge) request/g, 'pr')
    .replace(/\bresolve (?=\w+ id$)/, 'find ');
  const clauses = text.split(JOINING_WORDS).map((clause) => clause.split(' '));
  if (WRITE_PHRASES.test(text) || clauses.some(suggestsWrite)) return 'write';
  if (ORDER_PHRASES.test(text) || clauses.flat().some((word) => ORDER_WORDS.has(word))) return 'order';
  // After "and" may come a verb that we do not know. A plural, or a second thing to search by, is no verb.
  const continuesLookup = (words: string[]) => hasLookupSign(words) || / by /.test(text) || /[^s]s$/.test(words.join());
  const [first = [], ...later] = clauses;
  return hasLookupSign(first) && later.every(continuesLookup) ? 'lookup' : 'none';
});

/** Whether the name reads like a lookup, with nothing that suggests a write or an order. */
export function readsLikeLookup(name: string): boolean {
  return signOf(name) === 'lookup';
}

/** The words of a name in lower case, with one space between them. */
export function wordsOf(name: string): string {
  const words = shortName(name).match(/[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+|\p{Lo}+/gu) ?? [];
  return words.join(' ').toLowerCase();
}

function hasLookupSign(words: string[]): boolean {
  return words.some(isLookupVerb) || LOOKUP_ENDINGS.has(words.at(-1) ?? '');
}

function suggestsWrite(words: string[]): boolean {
  const verbAt = words.findIndex((word, index) => NEUTRAL_VERBS.has(word) || isLookupVerb(word, index, words));
  const beforeVerb = verbAt < 0 ? words : words.slice(0, verbAt);
  return (
    words.some((word) => WRITE_VERBS.has(word)) ||
    beforeVerb.some(isWriteVerb) ||
    (!hasLookupSign(words) && MOSTLY_NOUNS.has(words[0] ?? ''))
  );
}

/** After a preposition the word is a noun, as in `pin_to_list`. */
function isLookupVerb(word: string, index: number, words: string[]): boolean {
  return (LOOKUP_VERBS.has(word) || CHINESE_LOOKUPS.test(word)) && !PREPOSITIONS.has(words[index - 1] ?? '');
}

/** Also `unstar` and `rerun`. */
function isWriteVerb(word: string): boolean {
  const stem = word.replace(/^(un|re)(?!lease|call)/, '');
  return (
    VERBS_OR_NOUNS.has(word) ||
    (stem !== word && [WRITE_VERBS, VERBS_OR_NOUNS, MOSTLY_NOUNS].some((verbs) => verbs.has(stem)))
  );
}
