/** What every feature builds on. */
import type { Say } from '../../rules/language.ts';
import type { Wire } from '../host/wire.ts';
import type { Catalog } from './catalog.ts';
import type { Effects } from './effects.ts';
import type { ServerLimits } from './server-limits.ts';
import type { StepOf } from './steps.ts';
import type { Tallies } from './tally.ts';

export interface Shared {
  catalog: Catalog;
  effects: Effects;
  serverLimits: ServerLimits;
  stepOf: StepOf;
  wire: Wire;
  tallies: Tallies;
  say: Say;
}
