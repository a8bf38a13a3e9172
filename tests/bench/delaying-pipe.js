// Makes a local MCP server as slow as a remote one: a call whose arguments say `820ms` is held back that long.
// Usage: node delaying-pipe.js COMMAND [ARG...]
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const [command, ...args] = process.argv.slice(2);
const server = spawn(command, args, { stdio: ['pipe', 'inherit', 'inherit'] });
createInterface({ input: process.stdin })
  .on('close', () => server.kill())
  .on('line', (line) => setTimeout(() => server.stdin.write(`${line}\n`), /(\d+)ms/.exec(line)?.[1]));
