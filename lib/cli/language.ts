/** The language of the command line. */
import { type Say, sayIn } from '../rules/language.ts';

export const say: Say = sayIn(Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh') ? 'zh' : 'en');
