/** The tools that the plugin last found allowed for guesses. `train` reads it, since only dsh can resolve the config. */
import { isTextList } from '../rules/values.ts';
import { type Format, readState, statePath } from './files.ts';
import { readGrants } from './grants.ts';

export const GUESSABLE_TOOLS_FORMAT: Format<string[]> = { version: 1, isValid: isTextList };

export const guessableToolsPath = () => statePath('guessable-tools.json');

/** Grants count too, so a tool is allowed as soon as it is trusted for guesses, before dsh has run again. */
export function readGuessableTools(report: (line: string) => void): Set<string> {
  const granted = readGrants(report).flatMap(({ tool, guess }) => (guess ? tool : []));
  return new Set([...granted, ...(readState(guessableToolsPath(), GUESSABLE_TOOLS_FORMAT, report) ?? [])]);
}
