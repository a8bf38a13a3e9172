// Every config in the docs is read by dsh's own YAML parser and must be one that the plugin accepts.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseConfig } from '../../lib/plugin/config.ts';
import { PROJECT } from '../bed/install.js';

const yaml = createRequire(new URL('../bed/', import.meta.url))('js-yaml');

function configsIn(page) {
  const blocks = [...readFileSync(join(PROJECT, 'docs', page), 'utf8').matchAll(/^```yaml\n(.*?)^```/gms)];
  return blocks.flatMap(([, text]) => yaml.load(text)).flatMap((row) => (row.id === 'slipstream' ? row.config : []));
}

test('the configs in the docs are valid', () => {
  const configs = readdirSync(join(PROJECT, 'docs')).flatMap(configsIn);
  assert.ok(configs.map(parseConfig).length > 3);
});

test('the defaults in the docs are the defaults', () => {
  assert.deepEqual(parseConfig(configsIn('configuration.md')[0]), parseConfig({}));
});
