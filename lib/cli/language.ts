/** The language of the command line: the profile's `language`, else dsh's `locale.preference`, else the system's. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Language, languageFor, type Say, sayIn } from '../rules/language.ts';
import { rowsIn, valueIn, withoutComments } from '../rules/patch-text.ts';
import { dshHome, readText } from '../state/files.ts';

export const language: Language = languageFor(configuredLocale());
export const say: Say = sayIn(language);

/** Asking dsh would take a second, so the files are only searched for the plain spelling of the two settings. */
function configuredLocale(): string | undefined {
  try {
    const patches = [profileFolder(), dshHome()].map((folder) => readText(join(folder, 'cordis.patch.yml')) ?? '');
    const inRow = (id: string, key: string) =>
      patches
        .flatMap((patch) => rowsIn(patch, id))
        .flatMap((row) => valueIn(row, key) ?? [])
        .at(-1);
    const own = inRow('slipstream', 'language');
    if (own && own !== 'auto') return own;
    const section = /^['"]?locale\b.*(\r?\n(?!\S).*)*/m.exec(
      withoutComments(readText(join(dshHome(), 'settings.yaml')) ?? ''),
    );
    return valueIn(section?.[0] ?? '', 'preference') ?? inRow('locale', 'preference');
  } catch {
    // A command that needs the unreadable file will say so itself.
    return undefined;
  }
}

function profileFolder(): string {
  const root = join(dshHome(), 'profiles');
  const { profile } = parseArgs({ options: { profile: { type: 'string' } }, strict: false }).values;
  if (typeof profile === 'string') return join(root, profile);
  const names = existsSync(root) ? readdirSync(root).filter((name) => name !== 'node_modules') : [];
  return names.length === 1 ? join(root, ...names) : process.cwd();
}
