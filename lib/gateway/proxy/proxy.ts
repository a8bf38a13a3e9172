/** Starts the server, joins it to the host's pipes through the relay, and ends when either of them does. */
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { splitLines } from '../../../mod.ts';
import { messageOf } from '../../rules/values.ts';
import { Relay, type RelayOptions } from './relay.ts';

/** Half of what a JavaScript string can hold. */
const MAX_MESSAGE_LENGTH = 256e6;
/** The time between closing the server's input and SIGTERM, as the official client allows it. */
const FINISH_MS = 2000;
/** The time between SIGTERM and SIGKILL. It is under the second that a strict host allows us in turn. */
const TERMINATE_MS = 800;
/** After the server exits, a process that left its group can hold its pipe open for ever. */
const LAST_OUTPUT_MS = 200;
const IS_WINDOWS = process.platform === 'win32';

export interface ProxyOptions extends Omit<RelayOptions, 'toServer' | 'toHost'> {
  input: Readable;
  output: Writable;
  /** Ends the proxy as the end of its input does, but without waiting for the server's last answers. */
  stopped: Promise<unknown>;
}

/** Resolves to the exit code, which is the server's unless a pipe failed. Rejects if the server cannot start. */
export async function runProxy({ input, output, stopped, ...options }: ProxyOptions): Promise<number> {
  const { command, args = [] } = options.program;
  // In a process group of its own, a server can be ended together with the wrapper script that started it.
  const server = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'], detached: !IS_WINDOWS, windowsHide: true });
  await once(server, 'spawn');
  const exited = once(server, 'exit');
  const relay = new Relay({
    ...options,
    toServer: writerTo(server.stdin, input),
    toHost: writerTo(output, server.stdout),
  });
  const hostEnded = readLines(input, 'host', (line) => relay.fromHost(line));
  const serverEnded = readLines(server.stdout, 'server', (line) => relay.fromServer(line));
  const problem = await Promise.race([hostEnded, serverEnded, exited, stopped, once(output, 'error')]).then(
    () => undefined,
    (error: unknown) => error,
  );

  if (problem) options.report(messageOf(problem));
  input.destroy();
  const saved = relay.close();
  await endServer(server, exited, stopped);
  // What a dead server left in its pipe is little, and must reach even a slow host.
  server.stdout.on('pause', () => server.stdout.resume()).resume();
  await Promise.allSettled([saved, Promise.race([serverEnded, delay(LAST_OUTPUT_MS, undefined, { ref: false })])]);
  server.stdout.destroy();
  return problem ? 1 : (server.exitCode ?? 128 + constants.signals[server.signalCode as NodeJS.Signals]);
}

/** Resolves once the server and all that it started have gone. */
async function endServer(server: ChildProcess, exited: Promise<unknown>, stopped: Promise<unknown>): Promise<void> {
  const exitsWithin = (ms: number, ...sooner: Promise<unknown>[]) =>
    Promise.race([
      exited.then(() => true),
      Promise.race([delay(ms, null, { ref: false }), ...sooner]).then(() => false),
    ]);
  server.stdin?.end();
  if (!(await exitsWithin(FINISH_MS, stopped))) signalGroup(server, 'SIGTERM');
  // Windows finds a process's children only while it lives, and may reuse its id afterwards.
  if (!(await exitsWithin(TERMINATE_MS)) || !IS_WINDOWS) signalGroup(server, 'SIGKILL');
  await exited;
}

/** A slow reader slows the writer down, as it would with no proxy between them. */
function writerTo(target: Writable, source: Readable): (line: string) => void {
  // A broken pipe is followed by the end of the process behind it.
  target.on('error', () => source.resume()).on('drain', () => source.resume());
  return (line) => {
    if (target.writable && !target.write(`${line}\n`)) source.pause();
  };
}

/** Resolves when the stream ends, and rejects if it fails or a line is too long. */
function readLines(stream: Readable, sender: string, onLine: (line: string) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const tooLong = () => reject(new Error(`the ${sender} sent a message of over ${MAX_MESSAGE_LENGTH} characters`));
    const feed = splitLines((line) => line && onLine(line), tooLong, MAX_MESSAGE_LENGTH);
    stream.setEncoding('utf8').on('data', feed).on('error', reject);
    stream.on('end', () => resolve(feed('\n')));
  });
}

function signalGroup({ pid }: ChildProcess, signal: string): void {
  try {
    if (IS_WINDOWS) spawnSync('taskkill', ['/t', '/f', '/pid', `${pid}`]);
    else process.kill(-(pid as number), signal);
  } catch {
    // The group has already gone.
  }
}
