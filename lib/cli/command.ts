/** What every command of the command line provides. */

export interface Command {
  /** The arguments after the command's name, for `--help`. */
  usage: string;
  summary: string;
  /** Resolves to the exit code. A throw is printed as one line: exit code 2 for a `UsageError` or a `parseArgs` error, else 1. */
  run(args: string[]): Promise<number> | number;
}

export class UsageError extends Error {}
