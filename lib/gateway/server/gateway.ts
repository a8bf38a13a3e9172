/** The gateway: puts the predictor, its stored model and an optional upstream server behind one MCP server. */
import type { Readable, Writable } from 'node:stream';
import type { BridgeOptions, McpResult, McpTool } from '../../../mod.ts';
import { messageOf } from '../../rules/values.ts';
import { createNotices } from '../notices.ts';
import { Predictor, type PredictorKind } from '../predictor/predictor.ts';
import { outcomeOfResult } from '../prefetch/calls.ts';
import { ActiveModel } from '../store/active-model.ts';
import { serveMcp, type ToolRequest } from './mcp.ts';
import { gatewayTools, prefetchTool } from './tools.ts';
import { Upstream } from './upstream.ts';
import { UpstreamPrefetch } from './upstream-prefetch.ts';

export interface GatewayOptions {
  predictor: PredictorKind;
  autoSwap: boolean;
  upstream?: BridgeOptions;
  input: Readable;
  output: Writable;
  log(line: string): void;
  /** Ends the gateway as the end of its input does. */
  stopped: Promise<unknown>;
}

/** Resolves once the client has gone, the models are saved and the upstream server has ended. */
export async function runGateway(options: GatewayOptions): Promise<void> {
  const { report, latest: notices } = createNotices(options.log);
  const active = new ActiveModel(report);
  const predictor = new Predictor(active, { kind: options.predictor });
  let hasClientCatalog = false;
  let lastSession = 'default';

  const listed = (proxied: McpTool[]) => {
    prefetch?.setTools(proxied);
    // Until a client sends a catalog, `gw_predict_next` names the tools that the upstream declares read-only.
    if (!hasClientCatalog) predictor.catalog.replace(proxied.map(definitionOf));
  };
  const program = options.upstream;
  const upstream =
    program && new Upstream(program, { report, listed, toolsChanged: () => server.notifyToolsChanged() });
  const prefetch = program && upstream && new UpstreamPrefetch(upstream, program, report);

  const listedTools = gatewayTools({
    predictor,
    active,
    prefetch,
    notices,
    onRegister() {
      hasClientCatalog = true;
    },
    onPredict(sessionId, isNewTurn) {
      lastSession = sessionId;
      try {
        if (isNewTurn && options.autoSwap) active.applyPending();
      } catch (error) {
        report(`could not swap models: ${messageOf(error)}`);
      }
    },
  });
  const tools = prefetch ? [...listedTools, prefetchTool(prefetch)] : listedTools;
  const ownTool = (name: string) => tools.find(({ definition }) => definition.name === name);

  const callUpstream = async (request: ToolRequest): Promise<McpResult> => {
    if (!prefetch) throw new Error('there is no such tool');
    const { name, args, meta } = request;
    const sessionId = typeof meta.session_id === 'string' ? meta.session_id : lastSession;
    const result = await prefetch.callTool(sessionId, request);
    try {
      const { kind, text } = outcomeOfResult(result);
      predictor.observe(sessionId, { name, args, result: text, isError: kind === 'failed' });
      active.live.saveSoon();
    } catch (error) {
      report(`could not record a call of ${name}: ${messageOf(error)}`);
    }
    return result;
  };

  const server = serveMcp(
    {
      async listTools() {
        const proxied = (await upstream?.listTools()) ?? [];
        return [...listedTools.map(({ definition }) => definition), ...proxied.filter(({ name }) => !ownTool(name))];
      },
      callTool(request) {
        const answer = ownTool(request.name)?.call(request.args) ?? callUpstream(request);
        active.live.saveSoon();
        return answer;
      },
    },
    options.input,
    options.output,
  );

  await Promise.race([server.closed, options.stopped]);
  options.input.destroy();
  const closing = [prefetch?.close(), upstream?.close()];
  predictor.endAllSessions();
  active.live.save();
  await Promise.all(closing);
}

function definitionOf({ name, inputSchema, annotations }: McpTool) {
  return { name, parameters: inputSchema, prefetch: annotations?.readOnlyHint === true };
}
