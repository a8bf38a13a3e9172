// Runs dsh and our command line as a user would, in a private home.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { environment } from './index.js';
import { DSH, NODE, PROJECT } from './install.js';

/** Resolves to `{ code, out }`, whatever the exit code. */
export const run = (command, args, options) =>
  new Promise((resolve) => {
    const child = execFile(command, args, { timeout: 180_000, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, out: stdout + stderr }),
    );
    child.stdin.end();
  });

// The installer keeps this machine's package settings; dsh's own addresses stay on loopback.
const settings = (home, modelUrl) => ({ cwd: home, env: { ...process.env, ...environment(home, modelUrl) } });

export const runDsh = (home, args, modelUrl) => run(NODE, [DSH, ...args], settings(home, modelUrl));
export const runCli = (home, ...args) => run(NODE, [join(PROJECT, 'dist/cli.js'), ...args], settings(home));
export const addPlugin = (home, profile, spec = PROJECT) => runDsh(home, ['plugin', '--profile', profile, 'add', spec]);

/** The sidecar's process id, from status. */
export async function sidecarPid(session) {
  return Number(/running as process (\d+)/.exec((await session.command('/slipstream')).text)?.[1]);
}
