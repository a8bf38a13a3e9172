/** `dsh-slipstream gateway`: the prediction sidecar, as an MCP server on stdio. */
import { parseArgs } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { runGateway } from '../gateway/server/gateway.ts';
import { parseUpstream, UPSTREAM_VARIABLE } from '../gateway/server/upstream.ts';
import { type Command, UsageError } from './command.ts';

/** Left alone, V8 lets a busy gateway's garbage grow to 250 MB before it collects. These hold the process near 100. */
const SMALL_HEAP_FLAGS = '--semi-space-growth-factor=1 --heap-growing-percent=50';

export const gateway: Command = {
  usage: '[--predictor learned|markov] [--no-auto-swap]',
  summary: 'Run the prediction sidecar, an MCP server on stdio',
  async run(args) {
    const { values } = parseArgs({
      args,
      options: { predictor: { type: 'string', default: 'learned' }, 'no-auto-swap': { type: 'boolean' } },
    });
    const { predictor } = values;
    if (predictor !== 'learned' && predictor !== 'markov') {
      throw new UsageError(`--predictor must be learned or markov, received ${JSON.stringify(predictor)}`);
    }
    const upstream = process.env[UPSTREAM_VARIABLE];
    setFlagsFromString(SMALL_HEAP_FLAGS);
    // A parent that has died must not stop the last save by way of a broken stderr.
    process.stderr.on('error', () => {});
    await runGateway({
      predictor,
      autoSwap: !values['no-auto-swap'],
      upstream: upstream ? parseUpstream(upstream) : undefined,
      input: process.stdin,
      output: process.stdout,
      log: (line) => process.stderr.write(`dsh-slipstream gateway: ${line}\n`),
      stopped: new Promise((resolve) => {
        for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.once(signal, resolve);
      }),
    });
    return 0;
  },
};
