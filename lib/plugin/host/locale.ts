/** The language that the user chose in dsh's settings. */
import type { Context } from './types.ts';

interface Locale {
  preference?: unknown;
}

interface Settings {
  get?(namespace: string): Locale | undefined;
  /** The whole settings file. Only the web profile registers the `locale` namespace, so the others need this. */
  document?: { locale?: Locale };
}

interface Loader {
  entries?(): Iterable<{ options: { id?: string; config?: Locale } }>;
}

export function localePreference(ctx: Context): string | undefined {
  const settings = ctx.get('settings') as Settings | undefined;
  // Newer dsh keeps the choice in the config of its `locale` row.
  const rows = (ctx.get('loader') as Loader | undefined)?.entries?.() ?? [];
  const row = [...rows].find(({ options }) => options.id === 'locale');
  return [settings?.get?.('locale'), settings?.document?.locale, row?.options.config]
    .map((locale) => locale?.preference)
    .find((preference) => typeof preference === 'string');
}
