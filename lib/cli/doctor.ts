/** `doctor`: checks the install, runs the features in the user's own dsh, and says what to do where one fails. */
import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { spawnBridge } from '../../mod.ts';
import { learningSummary } from '../gateway/summary.ts';
import type { Checkup } from '../plugin/command/one-shot.ts';
import { eachFeature, type Finding } from '../plugin/command/trial/index.ts';
import { messageOf } from '../rules/values.ts';
import { readDrift } from '../state/drift.ts';
import { statePath } from '../state/files.ts';
import { readGrants } from '../state/grants.ts';
import { bootOnce, temporaryFolder } from './boot-once.ts';
import type { Command } from './command.ts';
import { say } from './language.ts';
import {
  composedRows,
  dshVersion,
  findProfile,
  isInBundles,
  PROFILE_OPTION,
  type Profile,
  stateIn,
} from './profile.ts';
import { tryFeatures } from './trial.ts';
import { VERSION } from './version.ts';

const OUTCOMES = {
  pass: say('pass', '通过'),
  fail: say('FAIL', '失败'),
  off: say('off ', '关闭'),
  skip: say('skip', '跳过'),
};

export const doctor: Command = {
  usage: '[--profile NAME]',
  summary: say(
    'Check the install, and run each feature in your dsh with a scripted model',
    '检查安装，并用脚本模型在你的 dsh 中试运行各项功能',
  ),
  async run(args) {
    const profile = findProfile(parseArgs({ args, options: PROFILE_OPTION }).values.profile);
    let exitCode = 0;
    const print = ({ name, outcome, text }: Finding) => {
      console.log(`${OUTCOMES[outcome]}  ${name}${say(': ', '：')}${text}`);
      if (outcome === 'fail') exitCode = 1;
    };
    /** A check gives what it found or its own findings, or throws what is wrong. */
    const check = async (name: string, find: () => string | Finding[] | Promise<string>) => {
      try {
        const found = await find();
        for (const finding of Array.isArray(found) ? found : [{ name, outcome: 'pass', text: found } as const])
          print(finding);
      } catch (error) {
        print({ name, outcome: 'fail', text: messageOf(error) });
      }
    };

    let composed: ReturnType<typeof composedRows> | undefined;
    let checkup: Checkup | undefined;
    await check('dsh', () => `${dshVersion()} (dsh-slipstream ${VERSION}, profile ${profile.name})`);
    await check('bundle', () => checkBundle(profile));
    await check('manifest', () => checkManifests(profile));
    await check(say('row', '配置行'), () => {
      composed = composedRows(profile);
      return checkRow(composed);
    });
    if (composed) {
      const { rows } = composed;
      await check(say('config', '配置'), () => {
        const env = { DSH_SLIPSTREAM_STATE_DIR: copyOfState() };
        checkup = JSON.parse(bootOnce(profile, 'check', [], { rows, env })) as Checkup;
        return checkup.findings;
      });
      await check(say('scripted turn', '试运行'), () => {
        const config = checkup?.trialConfig;
        if (config) return tryFeatures(profile, rows, config);
        const text = say('the plugin is not running', '插件未运行');
        return eachFeature(say, () => ({ outcome: checkup ? 'off' : 'skip', text }));
      });
    }
    await check('sidecar', checkSidecar);
    await check(say('model', '预测模型'), checkModel);
    await check(say('catalog', '工具目录'), checkDrift);
    return exitCode;
  },
};

/** A booted dsh writes down the hints that it hears and the lapses that it announces. It does so in this copy. */
function copyOfState(): string {
  const folder = temporaryFolder();
  // Damage must be found in the real file, or the copy would be set aside and show no lapse.
  readGrants((line) => {
    throw new Error(line);
  });
  const entries = existsSync(statePath()) ? readdirSync(statePath()) : [];
  for (const name of entries) if (name.endsWith('.json')) copyFileSync(statePath(name), join(folder, name));
  return folder;
}

function manifestsOf({ folder }: Profile): [profile: string, installed: string] {
  return [join(folder, 'package.json'), join(folder, 'node_modules/dsh-slipstream/package.json')];
}

function checkBundle(profile: Profile): string {
  const command = `dsh plugin --profile ${profile.name} add`;
  const advice = say(`; run ${command} with the package again`, `；请用 ${command} 重新添加`);
  if (!isInBundles(profile))
    throw new Error(
      say("dsh-slipstream is not in the profile's bundles", 'profile 的 bundles 中没有 dsh-slipstream') + advice,
    );
  if (!existsSync(manifestsOf(profile)[1]))
    throw new Error(say("the package's files are missing", '缺少包文件') + advice);
  return say("in the profile's bundles", '已在 profile 的 bundles 中');
}

function checkManifests(profile: Profile): string {
  const marked = manifestsOf(profile).find(
    (path) => existsSync(path) && readFileSync(path, 'utf8').startsWith('\uFEFF'),
  );
  if (!marked) return say('no byte-order mark', '没有 BOM');
  throw new Error(
    say(
      `${marked} starts with a byte-order mark, which stops dsh; save it as UTF-8 without one`,
      `${marked} 以 BOM 开头，dsh 会因此无法启动；请另存为不带 BOM 的 UTF-8`,
    ),
  );
}

function checkRow({ rows, warnings }: ReturnType<typeof composedRows>): string {
  const state = stateIn(rows);
  if (state === 'not installed')
    throw new Error(
      say("dsh's composed config has no row with the id slipstream", 'dsh 合成的配置中没有 id 为 slipstream 的行'),
    );
  const ignored = /"([^"]*slipstream[^"]*)" not found/i.exec(warnings)?.[1];
  if (ignored) {
    throw new Error(
      say(
        `dsh ignores the entry with the id ${ignored}; the id must be slipstream`,
        `dsh 会忽略 id 为 ${ignored} 的条目；id 必须是 slipstream`,
      ),
    );
  }
  const misplaced = /^ {2}(readOnly|language|loop|connection|gate|prefetch):/m.exec(rows.get('slipstream') ?? '')?.[1];
  if (misplaced) {
    throw new Error(
      say(
        `${misplaced} is beside config, so it is ignored; indent it under config`,
        `${misplaced} 与 config 同级，会被忽略；请缩进到 config 之下`,
      ),
    );
  }
  return say(state, { enabled: '已启用', disabled: '已停用', 'set by an expression': '由表达式决定' }[state]);
}

async function checkSidecar(): Promise<string> {
  const args = [fileURLToPath(import.meta.url), 'gateway'];
  const env = { DSH_SLIPSTREAM_STATE_DIR: temporaryFolder() };
  const bridge = spawnBridge({ command: process.execPath, args, env, initTimeoutMs: 10_000 });
  const { isError } = await bridge.callTool('gw_stats').finally(bridge.close);
  if (isError)
    throw new Error(say('the bundled gateway answers gw_stats with an error', '内置网关对 gw_stats 返回了错误'));
  return say('the bundled gateway answers', '内置网关有响应');
}

function checkModel(): string {
  const { problems, model } = learningSummary(say);
  if (problems.length) throw new Error(problems.join('; '));
  return say(`${model.name} can be read`, `${model.name} 可以读取`);
}

function checkDrift(): string {
  const drift = readDrift(console.error);
  if (!drift) return say('no drift check yet, as prefetch has not run', '预取尚未运行，还没有比对过');
  const kinds = [
    [say('learned but gone', '已学到但已不存在'), drift.missing],
    [say('parameters changed', '参数已改变'), drift.changed],
  ] as const;
  const found = kinds.flatMap(([label, names]) => (names.length ? `${label}: ${names.join(', ')}` : [])).join('; ');
  return found
    ? say(`drift when prefetch last ran (${found})`, `上次预取时有出入（${found}）`)
    : say('no drift when prefetch last ran', '上次预取时没有出入');
}
