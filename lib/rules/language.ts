/** Text for people is written in English and Chinese side by side, so that neither can fall behind the other. */

export type Language = 'en' | 'zh';

/** Picks the reader's version of a text. What the model sees never goes through this. */
export type Say = (english: string, chinese: string) => string;

export function sayIn(language: Language): Say {
  return (english, chinese) => (language === 'zh' ? chinese : english);
}

/** An English count with its noun: "1 retry", "2 retries". */
export function counted(amount: number, one: string, many = `${one}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? one : many}`;
}

/** The language for a locale such as `zh-CN` or `zh_TW.UTF-8`. Without one, the system's. */
export function languageFor(locale: string | undefined): Language {
  const { LC_ALL, LC_MESSAGES, LANG } = process.env;
  // Windows sets none of the variables. Intl comes last because loading it takes several milliseconds.
  const chosen = locale || LC_ALL || LC_MESSAGES || LANG || new Intl.Collator().resolvedOptions().locale;
  return /^zh/i.test(chosen) ? 'zh' : 'en';
}
