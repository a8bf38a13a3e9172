/** What every part of the repair stage is given for one model request. */
import type { SlowRoutes } from '../../../state/slow-routes.ts';
import type { LoopConfig } from '../../config.ts';
import type { Agent, ModelRequest } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';
import type { Shared } from '../../runtime/shared.ts';
import type { Exchange } from './exchange.ts';
import type { Turn } from './turn.ts';

export interface Attempt {
  feature: Feature;
  config: LoopConfig;
  shared: Shared;
  slowRoutes: SlowRoutes;
  agent: Agent;
  request: ModelRequest;
  turn: Turn;
  exchange: Exchange;
}
