/** "Is this tool called in this step?" */
import type { Tool } from './catalog.ts';
import { mix } from './hash.ts';
import { bucket, Example, logOdds } from './logistic.ts';
import type { Session } from './session.ts';
import { shareOf } from './words.ts';

/** `baseline` is the Markov probability; `readiness` is how sure we are of the best arguments. */
export function describeTool(
  session: Session,
  tool: Tool,
  baseline: number,
  readiness: number,
  isNew: boolean,
): Example {
  const { events, message, calls } = session;
  const example = new Example('tool', tool.id, logOdds(baseline) * 1);
  const own = calls.filter((call) => call.tool.id === tool.id);
  const last = own.at(-1);
  const isAnswering = message.step === session.step;
  example.shared('t bias');
  example.shared('t baseline', 0, logOdds(baseline) / 3);
  example.own('t last', events[0]);
  example.own('t last two', mix(events[0], events[1]));
  example.shared('t calls', mix(bucket(own.length), Number(isAnswering)));
  example.shared('t called', Boolean(last));
  example.own('t called last', mix(events[0], Number(Boolean(last))));
  if (last)
    example.shared('t last outcome', mix(Number(last.isError || last.isEmpty), Number(last.turn === session.turn)));
  example.own('t turn', bucket(session.turn), 0.5);
  const earlier = new Set(calls.slice(-30).map((call) => call.tool.id));
  for (const id of earlier) example.own('t earlier', id, 0.7);
  if (!earlier.size) example.own('t first');
  example.shared('t ready', 0, Math.log(readiness + 0.02) / 2 + 0.5);
  example.shared('t ready new', mix(Math.floor(readiness * 4), Number(isNew)));
  example.prior += (Math.log(readiness + 0.02) + 0.7) * 0.7;
  example.shared(
    't named',
    isAnswering,
    shareOf(tool.words, (word) => session.userWords.get(word) === session.turn),
  );
  if (isAnswering) for (const shape of message.shapes) example.own('t shape', shape, 0.7);
  for (const word of message.words)
    example.own('t word', word, (isAnswering ? 2 : 1) / Math.sqrt(message.words.length));
  return example;
}
