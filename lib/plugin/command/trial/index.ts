/** Runs the features in the user's own dsh for `doctor`, and says of each whether it works. */

import type { Say } from '../../../rules/language.ts';
import type { Config } from '../../config.ts';
import { createPlayer, pluginContext } from '../../host/scripted-turn.ts';
import type { Context } from '../../host/types.ts';
import { HOOK_BRIDGES, hasGuards, hostCallLimit, LOG_REVIEWERS, runningPlugins } from '../../host/versions.ts';
import { otherPolicy } from '../../runtime/other-policy.ts';
import { featureName } from '../feature-names.ts';
import { type Feature, isKept, type Probe, probesFor } from './probes.ts';
import { registerStandIns, WRITE } from './stand-ins.ts';

/** `off` is the user's choice, and `skip` is something that could not be tried. Only `fail` is a fault. */
export interface Finding {
  name: string;
  outcome: 'pass' | 'fail' | 'off' | 'skip';
  text: string;
}

const FEATURES: Feature[] = ['overlap', 'early start', 'gate', 'repairs', 'soft interrupt'];
const WORST_FIRST = ['fail', 'pass', 'off'] as const;

export function eachFeature(say: Say, findingOf: (feature: Feature) => Omit<Finding, 'name'>): Finding[] {
  return FEATURES.map((feature) => ({ name: featureName(say, feature), ...findingOf(feature) }));
}

/** `config` is the one that the plugin is running with. Sessions are made in `cwd`. */
export async function runTrial(ctx: Context, config: Config, cwd: string, say: Say): Promise<Finding[]> {
  if (runningPlugins(ctx, HOOK_BRIDGES).length) {
    const text = say(
      'a turn would run your hooks; give their row an id',
      '试运行会触发你的 hook；请给它的配置行加上 id',
    );
    return eachFeature(say, () => ({ outcome: 'skip', text }));
  }
  const standIns = registerStandIns(ctx);
  const play = createPlayer(ctx, cwd);

  // A plain call, which needs no feature of ours, shows what the user's policy does with the stand-ins.
  const { agent, failure } = await play([[{ name: WRITE, arguments: { count: 1 } }]]);
  const policy = otherPolicy(pluginContext(ctx) ?? ctx, agent);
  const owners = policy?.owners.join(', ');
  if (policy && !failure && !standIns.events.length) {
    const text = say(`the stand-in tools are refused by ${owners}`, `替身工具被 ${owners} 拒绝`);
    return eachFeature(say, () => ({ outcome: 'skip', text }));
  }

  const whyOff = ({ feature, isOn }: Probe): string | undefined => {
    if (!isOn) return say('switched off in the config', '已在配置中关闭');
    if (feature === 'overlap' && hostCallLimit(ctx) < 2)
      return say('dsh is set to run one call at a time', 'dsh 被设为一次只运行一个调用');
    return undefined;
  };
  /** The plugin gives these up on purpose beside such policy. */
  const yieldsToPolicy = ({ feature }: Probe) =>
    !!policy &&
    ((feature === 'early start' && (standIns.wasAsked || !policy.allowsEarlyStarts)) ||
      (feature === 'gate' && (hasGuards(ctx, agent) || runningPlugins(ctx, LOG_REVIEWERS).length > 0)));

  const attempt = async (probe: Probe): Promise<Omit<Finding, 'name'>> => {
    const off = whyOff(probe);
    if (off) return { outcome: 'off', text: off };
    standIns.reset();
    const turn = await play(probe.script(standIns));
    if (isKept(probe, standIns.events, turn)) return { outcome: 'pass', text: probe.promise };
    if (!turn.failure && yieldsToPolicy(probe)) {
      return { outcome: 'off', text: say(`it stands aside for ${owners}`, `为 ${owners} 让路`) };
    }
    const cause = turn.failure ? ` (${turn.failure})` : '';
    const text = say(
      `expected that ${probe.promise}${cause}. Turn it off with ${probe.offSwitch}`,
      `未能做到：${probe.promise}${cause}。可用 ${probe.offSwitch} 关闭`,
    );
    return { outcome: 'fail', text };
  };

  const results: (Omit<Finding, 'name'> & { feature: Feature })[] = [];
  for (const probe of probesFor(config, say)) results.push({ feature: probe.feature, ...(await attempt(probe)) });
  return eachFeature(say, (feature) => {
    const textsOf = (outcome: Finding['outcome']) =>
      results.flatMap((result) => (result.feature === feature && result.outcome === outcome ? result.text : []));
    const outcome = WORST_FIRST.find((candidate) => textsOf(candidate).length) ?? 'off';
    return { outcome, text: [...new Set(textsOf(outcome))].join(say('; ', '；')) };
  });
}
