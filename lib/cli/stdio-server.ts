/** What `gateway` and `proxy` both need to live as a host's MCP server: the pipes, a log and the signals that end them. */

export function stdioServer(command: string) {
  // A parent that has died must not stop the last save by way of a broken stderr.
  process.stderr.on('error', () => {});
  return {
    input: process.stdin,
    output: process.stdout,
    log: (line: string) => void process.stderr.write(`dsh-slipstream ${command}: ${line}\n`),
    stopped: new Promise((resolve) => {
      for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, resolve);
    }),
  };
}
