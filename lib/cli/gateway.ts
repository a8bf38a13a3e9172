/** `dsh-slipstream gateway`: the prediction sidecar, as an MCP server on stdio. */
import { parseArgs } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { runGateway } from '../gateway/server/gateway.ts';
import { parseUpstream, UPSTREAM_VARIABLE } from '../gateway/server/upstream.ts';
import { type Command, UsageError } from './command.ts';
import { say } from './language.ts';
import { stdioServer } from './stdio-server.ts';

/** Left alone, V8 lets a busy gateway's garbage grow to 250 MB before it collects. These hold the process near 100. */
const SMALL_HEAP_FLAGS = '--semi-space-growth-factor=1 --heap-growing-percent=50';

export const gateway: Command = {
  usage: '[--predictor learned|markov] [--no-auto-swap]',
  summary: say('Run the prediction sidecar, an MCP server on stdio', '运行预测辅助进程（基于 stdio 的 MCP 服务器）'),
  async run(args) {
    const { values } = parseArgs({
      args,
      options: { predictor: { type: 'string', default: 'learned' }, 'no-auto-swap': { type: 'boolean' } },
    });
    const { predictor } = values;
    if (predictor !== 'learned' && predictor !== 'markov') {
      const received = JSON.stringify(predictor);
      throw new UsageError(
        say(
          `--predictor must be learned or markov, received ${received}`,
          `--predictor 必须是 learned 或 markov，收到的是 ${received}`,
        ),
      );
    }
    const upstream = process.env[UPSTREAM_VARIABLE];
    setFlagsFromString(SMALL_HEAP_FLAGS);
    await runGateway({
      predictor,
      autoSwap: !values['no-auto-swap'],
      upstream: upstream ? parseUpstream(upstream) : undefined,
      ...stdioServer('gateway'),
    });
    return 0;
  },
};
