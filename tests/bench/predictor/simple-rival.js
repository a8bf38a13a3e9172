// The simplest predictor that gives arguments: call the tools that most often came next, and fill each parameter
// with the next unused value from the source that filled it last time.
import { source } from '../../support/source.js';

const { hashText } = await source('lib/gateway/predictor/hash.ts');
const { sightingsInMessage, sightingsInResult, textOf } = await source('lib/gateway/predictor/sightings.ts');

/** Has the `Predictor`'s methods, for one session at a time. It offers a tool that follows at least `leastShare` of the time. */
export function simpleRival(tools, leastShare) {
  const followers = new Map();
  const sources = new Map();
  let [seen, used, lastEvent] = [[], new Set(), ''];

  const nextArguments = ({ name, parameters }) => {
    const entries = (parameters.required ?? []).map((key) => {
      const slot = `${name} ${key}`;
      return [
        key,
        seen.find((value) => value.source === sources.get(slot) && !used.has(`${slot} ${value.text}`))?.text,
      ];
    });
    return entries.every(([, text]) => text !== undefined) ? Object.fromEntries(entries) : undefined;
  };

  return {
    predict(_sessionId, message, limit) {
      if (message) [seen, lastEvent] = [[...sightingsInMessage(message), ...seen], 'user'];
      const counts = followers.get(lastEvent) ?? { steps: 0, calls: new Map() };
      followers.set(lastEvent, counts);
      counts.steps++;
      const shareOf = ({ name }) => (counts.calls.get(name) ?? 0) / counts.steps;
      return tools
        .filter((tool) => tool.prefetch && shareOf(tool) >= leastShare)
        .sort((a, b) => shareOf(b) - shareOf(a))
        .map((tool) => ({ tool: tool.name, arguments: nextArguments(tool) }))
        .filter((guess) => guess.arguments)
        .slice(0, limit);
    },
    observe(_sessionId, { name, args, result }) {
      const calls = followers.get(lastEvent)?.calls;
      calls?.set(name, (calls.get(name) ?? 0) + 1);
      for (const [key, value] of Object.entries(args)) {
        // The oldest sighting is where the value came from; later results only repeat it.
        const origin = seen.findLast(({ text }) => text === textOf(value));
        if (origin) sources.set(`${name} ${key}`, origin.source);
        used.add(`${name} ${key} ${textOf(value)}`);
      }
      [seen, lastEvent] = [[...sightingsInResult(hashText(name), result), ...seen], name];
    },
    endSession() {
      [seen, used, lastEvent] = [[], new Set(), ''];
    },
  };
}
