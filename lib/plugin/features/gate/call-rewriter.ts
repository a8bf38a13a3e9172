/**
 * Rewrites the calls of one response so that dsh runs them and its web UI shows them. A parked tool's short name
 * becomes its full name; where a step refuses tools that it did not list, the call becomes one of `tool_gate`.
 */
import { createCallAssembler } from '../../../../mod.ts';
import { GATE_TOOL, parseArguments } from '../../../rules/calls.ts';
import { toolsMeant } from '../../../rules/names.ts';
import { isRecord } from '../../../rules/values.ts';
import type { BlockEnd, Chunk, ToolSchema } from '../../host/types.ts';
import type { Table } from './types.ts';

type Delta = Extract<Chunk, { type: 'tool-call-delta' }>;

/** How a call that the model wrote under some name is passed on. */
interface Route {
  name: string;
  /** The tool for `tool_gate` to run, if the call is wrapped in one of `tool_gate`. */
  wraps?: string;
}

/** `listed` holds the names in the request's table. */
export function createCallRewriter(table: Table, listed: ReadonlySet<string>, allowsUnlisted: boolean) {
  const deltaRewriters = new Map<number, (delta: Delta) => Delta>();
  /** Calls whose arguments began before their name. It is too late to wrap their pieces, but not their end. */
  const begunNameless = new Set<number>();

  const isInGroup = (tool: ToolSchema) =>
    table.parkedByName.has(tool.name) || [...table.groups.values()].some((members) => members.includes(tool));

  const routeOf = (written: string): Route | undefined => {
    if (listed.has(written)) return { name: written };
    const meant = toolsMeant(table.tools, written);
    const [tool, ...others] = meant;
    // A misspelt name of any other tool is left to repairs, which the user may have switched off.
    if (!tool || !meant.some(isInGroup)) return undefined;
    // The gate's refusal names the candidates, which dsh's own would not.
    if (others.length) return { name: GATE_TOOL, wraps: written };
    const isRefusedByStep = !allowsUnlisted && table.parkedByName.has(tool.name);
    return isRefusedByStep ? { name: GATE_TOOL, wraps: tool.name } : { name: tool.name };
  };

  // Run-ahead starts a call from its deltas, so they must already say what its end will say.
  const rewriteDelta = (delta: Delta): Delta => {
    const { index, name, argumentsDelta } = delta;
    const route = name && !deltaRewriters.has(index) && !begunNameless.has(index) && routeOf(name);
    if (route) deltaRewriters.set(index, deltaRewriterFor(route));
    else if (argumentsDelta && !deltaRewriters.has(index)) begunNameless.add(index);
    return deltaRewriters.get(index)?.(delta) ?? delta;
  };

  const rewriteEnd = (chunk: BlockEnd): BlockEnd => {
    const { name: written = '', arguments: json = '' } = chunk.block;
    const route = routeOf(written);
    if (!route) return chunk;
    const { name, wraps } = route;
    const args = wraps ? `${opening(wraps)}${asJson(json)}}` : name === GATE_TOOL ? withToolFirst(json) : json;
    return name === written && args === json ? chunk : { ...chunk, block: { ...chunk.block, name, arguments: args } };
  };

  return (chunk: Chunk): Chunk => {
    if (chunk.type === 'tool-call-delta') return rewriteDelta(chunk);
    return chunk.type === 'block-end' && chunk.block.type === 'tool-call' ? rewriteEnd(chunk) : chunk;
  };
}

const opening = (tool: string) => `{"tool":${JSON.stringify(tool)},"arguments":`;

function deltaRewriterFor({ name, wraps }: Route): (delta: Delta) => Delta {
  if (!wraps) return (delta) => (delta.name && delta.name !== name ? { ...delta, name } : delta);
  let before = opening(wraps);
  let after = '';
  const inner = createCallAssembler(() => {
    after = '}';
  });
  return (delta) => {
    inner.push({ ...delta, name });
    const argumentsDelta = before + delta.argumentsDelta + after;
    [before, after] = ['', ''];
    return { ...delta, name, argumentsDelta };
  };
}

/** Text that is no JSON object goes in as a string, so that it cannot end the wrapper and name another tool. */
function asJson(json: string): string {
  return isRecord(parseArguments(json)) ? json || '{}' : JSON.stringify(json);
}

/** The web UI labels a call with its first string argument, which would otherwise often be "call". */
function withToolFirst(json: string): string {
  const args = parseArguments(json);
  if (!isRecord(args) || !args.tool || typeof args.tool !== 'string' || Object.keys(args)[0] === 'tool') return json;
  try {
    return JSON.stringify({ tool: args.tool, ...args });
  } catch {
    // Arguments can be nested too deep to write.
    return json;
  }
}
