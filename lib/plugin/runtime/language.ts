/** Chooses the language of what people read. */
import { type Say, sayIn } from '../../rules/language.ts';
import type { Config } from '../config.ts';
import type { Context } from '../host/types.ts';

export function createSay(_ctx: Context, language: Config['language']): Say {
  return sayIn(language === 'zh' ? 'zh' : 'en');
}
