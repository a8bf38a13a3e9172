/** `doctor`: checks that the install is sound, and says what to do where it is not. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { spawnBridge } from '../../mod.ts';
import { learningSummary } from '../gateway/summary.ts';
import { messageOf } from '../rules/values.ts';
import { readDrift } from '../state/drift.ts';
import { dshHome } from '../state/files.ts';
import { bootOnce } from './boot-once.ts';
import type { Command } from './command.ts';
import { composedRows, findProfile, isInBundles, PROFILE_OPTION, type Profile, stateIn } from './profile.ts';

/** Each resolves to what it found, or throws what is wrong. */
const CHECKS: Record<string, (profile: Profile) => string | Promise<string>> = {
  bundle(profile) {
    const add = `run dsh plugin --profile ${profile.name} add with the package again`;
    if (!isInBundles(profile)) throw new Error(`dsh-slipstream is not in the profile's bundles; ${add}`);
    if (!existsSync(manifestsOf(profile)[1])) throw new Error(`the package's files are missing; ${add}`);
    return "in the profile's bundles";
  },
  manifest(profile) {
    const marked = manifestsOf(profile).find(
      (path) => existsSync(path) && readFileSync(path, 'utf8').startsWith('\uFEFF'),
    );
    if (marked)
      throw new Error(`${marked} starts with a byte-order mark, which stops dsh; save it as UTF-8 without one`);
    return 'no byte-order mark';
  },
  row(profile) {
    const { rows, warnings } = composedRows(profile);
    const state = stateIn(rows);
    if (state === 'not installed') throw new Error("dsh's composed config has no row with the id slipstream");
    const ignored = /"([^"]*slipstream[^"]*)" not found/i.exec(warnings)?.[1];
    if (ignored) throw new Error(`dsh ignores the entry with the id ${ignored}; the id must be slipstream`);
    const misplaced = /^ {2}(readOnly|loop|gate|prefetch):/m.exec(rows.get('slipstream') ?? '')?.[1];
    if (misplaced) throw new Error(`${misplaced} is beside config, so it is ignored; indent it under config`);
    return state;
  },
  config: (profile) => bootOnce(profile, 'check', []),
  async sidecar() {
    const args = [fileURLToPath(import.meta.url), 'gateway'];
    const bridge = spawnBridge({
      command: process.execPath,
      args,
      env: { DSH_HOME: dshHome() },
      initTimeoutMs: 10_000,
    });
    try {
      const { isError } = await bridge.callTool('gw_stats');
      if (isError) throw new Error('the bundled gateway answers gw_stats with an error');
      return 'the bundled gateway answers';
    } finally {
      await bridge.close();
    }
  },
  model() {
    const { problems, model } = learningSummary();
    if (problems.length) throw new Error(problems.join('; '));
    return `${model.name} can be read`;
  },
  catalog() {
    const drift = readDrift(console.error);
    if (!drift) return 'no drift check yet, as prefetch has not run';
    const parts = Object.entries({ 'learned but gone': drift.missing, 'parameters changed': drift.changed });
    const found = parts.flatMap(([label, names]) => (names.length ? `${label}: ${names.join(', ')}` : []));
    return found.length ? `drift when prefetch last ran (${found.join('; ')})` : 'no drift when prefetch last ran';
  },
};

export const doctor: Command = {
  usage: '[--profile NAME]',
  summary: 'Check that the install is sound',
  async run(args) {
    const profile = findProfile(parseArgs({ args, options: PROFILE_OPTION }).values.profile);
    let exitCode = 0;
    for (const [name, check] of Object.entries(CHECKS)) {
      try {
        console.log(`ok    ${name}: ${await check(profile)}`);
      } catch (error) {
        console.log(`FAIL  ${name}: ${messageOf(error)}`);
        exitCode = 1;
      }
    }
    return exitCode;
  },
};

function manifestsOf({ folder }: Profile): [profile: string, installed: string] {
  return [join(folder, 'package.json'), join(folder, 'node_modules/dsh-slipstream/package.json')];
}
