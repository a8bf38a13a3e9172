/** Chooses the language of what people read in the chat. */
import { type Language, languageFor, type Say, sayIn } from '../../rules/language.ts';
import type { Config } from '../config.ts';
import { localePreference } from '../host/locale.ts';
import type { Context } from '../host/types.ts';

export function createSay(ctx: Context, language: Config['language']): Say {
  if (language !== 'auto') return sayIn(language);
  let current: Language | undefined;
  return (english, chinese) => {
    // The user can change dsh's language at any time, so it is looked up again for each answer, but not for each line.
    if (!current) {
      current = languageFor(localePreference(ctx));
      queueMicrotask(() => {
        current = undefined;
      });
    }
    return sayIn(current)(english, chinese);
  };
}
