/** Keeps what the user wrote until a predictor has been told. */
import { userMessages } from '../../../../mod.ts';
import { MAX_TEXT_LENGTH } from '../../../rules/calls.ts';
import type { Agent } from '../../host/types.ts';
import type { Feature } from '../../runtime/feature.ts';

/** Each agent's unsent text. Delete an entry once it is sent. */
export function collectUserText(feature: Feature): WeakMap<Agent, string> {
  const unsent = new WeakMap<Agent, string>();
  feature.onSession(['user/message'], (agent, message) => {
    const [text] = userMessages([agent.session.header, message]);
    if (text) unsent.set(agent, [unsent.get(agent) ?? [], text].flat().join('\n').slice(-MAX_TEXT_LENGTH));
  });
  return unsent;
}
