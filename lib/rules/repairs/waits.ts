/** Recognises calls that do nothing but wait, so that ending them early loses no work. */
import type { Call } from '../calls.ts';
import { isRecord } from '../values.ts';

const SLEEP = /^(sleep( \d*\.?\d+[smhd]?)+|start-sleep( -(s|seconds|m|milliseconds))? \d*\.?\d+)$/i;
/** A fixed message, such as `echo done`. Nothing in it is expanded or redirected. */
const ECHO = /^(echo|write-output|write-host)( [\p{L}\p{N} .,:!'"-]*)?$/iu;
const MAX_COMMAND_LENGTH = 500;

/** `parameters` is the tool's schema. */
export function isOnlyWaiting({ name, arguments: args }: Call, parameters?: Record<string, unknown>): boolean {
  if (name === 'ask_user_question') return true;
  if ((name !== 'bash' && name !== 'pwsh') || !isRecord(args) || args.run_in_background) return false;
  // The persistent shell, which has no `workdir`, loses its folder and variables when a command is aborted.
  if (!isRecord(parameters?.properties) || !parameters.properties.workdir) return false;
  if (typeof args.command !== 'string' || args.command.length > MAX_COMMAND_LENGTH) return false;
  const commands = args.command.split(/&&|[;\n]/).map((command) => command.trim().replace(/[ \t]+/g, ' '));
  const isSleep = (command: string) => SLEEP.test(command);
  return commands.some(isSleep) && commands.every((command) => !command || isSleep(command) || ECHO.test(command));
}
