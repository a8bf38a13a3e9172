/** The gateway: puts the predictor, its stored model and an optional upstream server behind one MCP server. */
import type { Readable, Writable } from 'node:stream';
import type { BridgeOptions, McpResult, McpTool } from '../../../mod.ts';
import { messageOf } from '../../rules/values.ts';
import { Predictor, type PredictorKind } from '../predictor/predictor.ts';
import { LiveModel } from '../store/live-model.ts';
import { serveMcp, type ToolRequest } from './mcp.ts';
import { gatewayTools } from './tools.ts';
import { Upstream } from './upstream.ts';

const MAX_NOTICES = 20;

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

/** Resolves once the client has gone, the model is saved and the upstream server has ended. */
export async function runGateway(options: GatewayOptions): Promise<void> {
  const notices = new Set<string>();
  const report = (line: string) => {
    if (notices.has(line)) return;
    if (notices.size >= MAX_NOTICES) notices.delete(notices.values().next().value as string);
    notices.add(line);
    options.log(line);
  };
  const live = new LiveModel(report);
  const predictor = new Predictor(live, { kind: options.predictor });
  let hasClientCatalog = false;
  // Until a client sends a catalog, the upstream's tools are the catalog. The gateway itself runs no guess.
  const listed = (proxied: McpTool[]) => {
    if (hasClientCatalog) return;
    predictor.catalog.replace(
      proxied.map(({ name, inputSchema, annotations }) => ({
        name,
        parameters: inputSchema,
        prefetch: annotations?.readOnlyHint === true,
      })),
    );
  };
  const upstream =
    options.upstream &&
    new Upstream(options.upstream, { report, listed, toolsChanged: () => server.notifyToolsChanged() });
  let lastSession = 'default';

  const onPredict = (sessionId: string, isNewTurn: boolean) => {
    lastSession = sessionId;
    try {
      if (isNewTurn && options.autoSwap) live.applyPending();
    } catch (error) {
      report(`could not swap models: ${messageOf(error)}`);
    }
  };
  const tools = gatewayTools({ predictor, live, notices, onPredict });
  const ownTool = (name: string) => tools.find(({ definition }) => definition.name === name);

  const proxy = async ({ name, args, meta, signal }: ToolRequest): Promise<McpResult> => {
    if (!upstream) throw new Error('there is no such tool');
    const sessionId = typeof meta.session_id === 'string' ? meta.session_id : lastSession;
    const result = await upstream.callTool(name, args, signal);
    try {
      predictor.observe(sessionId, { name, args, result: textOf(result), isError: result.isError === true });
      live.saveSoon();
    } catch (error) {
      report(`could not record a call of ${name}: ${messageOf(error)}`);
    }
    return result;
  };

  const server = serveMcp(
    {
      async listTools() {
        const proxied = (await upstream?.listTools()) ?? [];
        return [...tools.map(({ definition }) => definition), ...proxied.filter(({ name }) => !ownTool(name))];
      },
      callTool(request) {
        live.saveSoon();
        hasClientCatalog ||= request.name === 'gw_register_tools';
        return ownTool(request.name)?.call(request.args) ?? proxy(request);
      },
    },
    options.input,
    options.output,
  );

  await Promise.race([server.closed, options.stopped]);
  options.input.destroy();
  const upstreamClosed = upstream?.close();
  predictor.endAllSessions();
  live.save();
  await upstreamClosed;
}

function textOf({ content, structuredContent }: McpResult): string {
  const text = content?.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
  return text || JSON.stringify(structuredContent ?? '');
}
