/** `dsh-slipstream proxy`: stands between any MCP host and a stdio server, and starts the likely next lookups early. */
import { parseArgs } from 'node:util';
import { parentPort, workerData } from 'node:worker_threads';
import { createNotices } from '../gateway/notices.ts';
import { serveForecasts } from '../gateway/prefetch/forecaster.ts';
import { runProxy } from '../gateway/proxy/proxy.ts';
import { messageOf } from '../rules/values.ts';
import { type Command, UsageError } from './command.ts';
import { say } from './language.ts';
import { stdioServer } from './stdio-server.ts';

const MAX_AGE_SECONDS = 86_400;
const PATTERN = /^(?!!?$)[^\s,*]*\*?$/;

export const proxy: Command = {
  usage: '[--guess PATTERN]... [--max-age SECONDS] -- COMMAND [ARG...]',
  summary: say(
    'Run an MCP server for any host, and start its likely next lookups early',
    '为任意宿主运行一个 MCP 服务器，并提前发起接下来可能用到的查询',
  ),
  async run(args) {
    if (parentPort) {
      serveForecasts(parentPort, workerData);
      return 0;
    }
    const settings = parseSettings(args);
    const { log, ...streams } = stdioServer('proxy');
    return runProxy({ ...settings, ...streams, report: createNotices(log).report }).catch((error) => {
      const { command } = settings.program;
      throw new Error(
        say(`${command} could not start: ${messageOf(error)}`, `无法启动 ${command}：${messageOf(error)}`),
      );
    });
  },
};

function parseSettings(args: string[]) {
  const end = args.indexOf('--');
  const [command, ...serverArgs] = end < 0 ? [] : args.slice(end + 1);
  if (!command) {
    const example = "proxy --guess 'get_*' -- node server.js";
    throw new UsageError(
      say(`the server's command must follow --, as in: ${example}`, `服务器命令必须写在 -- 之后，例如：${example}`),
    );
  }
  const { guess: patterns, 'max-age': maxAge } = parseArgs({
    args: args.slice(0, end),
    options: { guess: { type: 'string', multiple: true, default: [] }, 'max-age': { type: 'string', default: '10' } },
  }).values;
  const wrongPattern = JSON.stringify(patterns.find((pattern) => !PATTERN.test(pattern)));
  if (wrongPattern) {
    throw new UsageError(
      say(
        `--guess must be one tool name, or a prefix ending in *, with ! to exclude, received ${wrongPattern}`,
        `--guess 必须是一个工具名或以 * 结尾的前缀（用 ! 排除），收到的是 ${wrongPattern}`,
      ),
    );
  }
  if (!(Number(maxAge) > 0 && Number(maxAge) <= MAX_AGE_SECONDS)) {
    throw new UsageError(
      say(
        `--max-age must be a number of seconds above 0 and at most ${MAX_AGE_SECONDS}, received ${JSON.stringify(maxAge)}`,
        `--max-age 必须是大于 0 且不超过 ${MAX_AGE_SECONDS} 的秒数，收到的是 ${JSON.stringify(maxAge)}`,
      ),
    );
  }
  return { program: { command, args: serverArgs }, patterns, maxAgeMs: 1000 * Number(maxAge) };
}
