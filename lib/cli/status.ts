/** `status`: whether the plugin is on in a profile, what is trusted, and what has been learned. */
import { parseArgs } from 'node:util';
import { counted, describeLearning, learningSummary } from '../gateway/summary.ts';
import { readGrants } from '../state/grants.ts';
import type { Command } from './command.ts';
import { findProfile, PROFILE_OPTION, rowState } from './profile.ts';
import { VERSION } from './version.ts';

export const status: Command = {
  usage: '[--profile NAME] [--json]',
  summary: 'Show whether the plugin is on, what is trusted and what has been learned',
  run(args) {
    const { values } = parseArgs({ args, options: { ...PROFILE_OPTION, json: { type: 'boolean' } } });
    const profile = findProfile(values.profile);
    const state = rowState(profile);
    const trusted = readGrants(console.error).map(({ server, tool, guess }) => ({ server, tool, guess }));
    const learning = learningSummary();
    if (values.json) {
      const enabled = state === 'enabled' ? true : state === 'disabled' || state === 'not installed' ? false : null;
      console.log(
        JSON.stringify({ version: VERSION, profile: profile.name, state, enabled, trusted, learning }, null, 2),
      );
      return 0;
    }
    const servers = [...new Set(trusted.map(({ server }) => server))].map((server) => {
      const tools = trusted.filter((grant) => grant.server === server);
      return `${server} (${counted(tools.length, 'tool')}, ${tools.filter(({ guess }) => guess).length} for guesses)`;
    });
    console.log(`dsh-slipstream ${VERSION} in profile ${profile.name}: ${state}`);
    console.log(`Trusted: ${servers.join(', ') || 'nothing yet; run scan to speed up MCP tools'}`);
    console.log(describeLearning(learning).join('\n'));
    console.log('This is what is stored. Run doctor to check that the config is valid and the grants still apply.');
    return 0;
  },
};
