/** "Is exactly this call made in this step?" It judges whole calls, which the per-parameter odds cannot. */
import { canonicalJson } from '../../common/values.ts';
import type { Tool } from './catalog.ts';
import { hashText, mix } from './hash.ts';
import { bucket, Example, logOdds } from './logistic.ts';
import type { Session } from './session.ts';
import type { Option } from './value-choice.ts';

const BEAM_WIDTH = 12;
const OPTIONS_PER_PARAMETER = 6;

/** One option for each of a tool's parameters. */
export interface Draft {
  options: Option[];
  likelihood: number;
  args: Record<string, unknown>;
  key: number;
}

export function callKey(tool: Tool, args: Record<string, unknown>): number {
  return mix(tool.id, hashText(canonicalJson(args)));
}

/** The likeliest ways to fill all parameters, best first. */
export function draftCalls(tool: Tool, optionsByParameter: Option[][]): Draft[] {
  let beam = [{ options: [] as Option[], likelihood: 1 }];
  for (const choices of optionsByParameter) {
    beam = beam
      .flatMap(({ options, likelihood }) =>
        choices.slice(0, OPTIONS_PER_PARAMETER).map((option) => {
          const isRepeat = option.value && options.some(({ value }) => value === option.value);
          return { options: [...options, option], likelihood: likelihood * option.probability * (isRepeat ? 0.05 : 1) };
        }),
      )
      .sort((a, b) => b.likelihood - a.likelihood)
      .slice(0, BEAM_WIDTH);
  }
  return beam.map(({ options, likelihood }) => {
    const given = options.flatMap(({ text, argument }, index) =>
      text === undefined ? [] : [[tool.parameters[index]?.name, argument]],
    );
    const args = Object.fromEntries(given);
    return { options, likelihood, args, key: callKey(tool, args) };
  });
}

export function describeCall(
  session: Session,
  tool: Tool,
  toolProbability: number,
  drafts: Draft[],
  rank: number,
): Example {
  const { options, likelihood, key } = drafts[rank] as Draft;
  const total = drafts.reduce((sum, draft) => sum + draft.likelihood, 0);
  const share = likelihood / (total + 0.1);
  const example = new Example('call', tool.id, logOdds(toolProbability * likelihood ** 0.5 * share ** (1 - 0.5)));
  const repeated = session.calls.findLast((call) => call.key === key);
  example.shared('c bias', 0, 0.5);
  example.shared('c tool', 0, Math.log(toolProbability) / 6);
  example.shared('c likelihood', 0, Math.log(likelihood + 1e-4) / 6);
  example.shared('c rank', bucket(rank), 0.5);
  if (repeated) {
    example.prior -= 1;
    example.shared('c repeat', repeated.turn === session.turn);
  }
  example.shared('c misses', bucket(session.misses.get(key) ?? 0), 0.5);
  const values = options.flatMap(({ value }) => value ?? []);
  for (const [index, value] of values.entries()) {
    const next = values[index + 1];
    if (!next) break;
    let relation = 0;
    for (const a of value.places)
      for (const b of next.places) {
        if (a.moment !== b.moment) continue;
        if (a.source === b.source)
          example.own('c distance', mix(index, Math.max(-2, Math.min(2, b.position - a.position))));
        else if (a.labels === b.labels) example.own('c pair', mix(a.source, b.source), 0.7);
        relation = Math.max(relation, a.labels === b.labels ? 2 : 1);
      }
    example.shared('c together', value === next ? -1 : relation, 0.7);
  }
  const last = session.calls.at(-1);
  if (last && values.length > 1) {
    const lastTexts = [...last.texts.values()];
    const common = values.filter(({ text }) => lastTexts.includes(text)).length;
    example.own('c like last', mix(session.events[0], common));
  }
  return example;
}
