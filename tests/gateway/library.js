// A made-up lending library whose sessions follow one habit, with different values each time.
import { seededRandom } from './support.js';

const takes = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });

export const LIBRARY_TOOLS = [
  { name: 'find_member', parameters: takes({ email: { type: 'string' } }), prefetch: true },
  { name: 'get_member', parameters: takes({ member: { type: 'string' } }), prefetch: true },
  { name: 'get_loan', parameters: takes({ number: { type: 'integer' } }), prefetch: true },
  { name: 'renew_loan', parameters: takes({ number: { type: 'integer' } }), prefetch: false },
];

export const call = (name, args, result = 'ok') => ({
  name,
  args,
  result: typeof result === 'string' ? result : JSON.stringify(result),
});
export const user = (text) => ({ type: 'user', text });
export const step = (...calls) => ({ type: 'assistant', calls });

/** Six model steps: find the member, read them, read their two loans, renew one, reply. */
export function librarySession(seed) {
  const random = seededRandom(seed);
  const number = () => 100_000 + Math.floor(random() * 900_000);
  const email = `reader${number()}@example.org`;
  const member = `M-${number()}`;
  const loans = [number(), number()];
  const events = [
    user(`Please renew my quixotic book. My email is ${email}.`),
    step(call('find_member', { email }, member)),
    step(call('get_member', { member }, { member, card: number(), loans, notes: { [email]: 'verified' } })),
    ...loans.map((loan) => step(call('get_loan', { number: loan }, { number: loan, shelf: number() }))),
    step(call('renew_loan', { number: loans[1] })),
    step(),
  ];
  return { id: `library-${seed}`, events, email, member, loans };
}

export const librarySessions = (count, first = 1) =>
  Array.from({ length: count }, (_, index) => librarySession(first + index));
