import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { withPluginEnabled } = await source('lib/cli/patch-file.ts');
const disable = (text) => withPluginEnabled(text, false);
const enable = (text) => withPluginEnabled(text, true);
const OWN = '# mine\n- id: tools\n  config:\n    mode: !!js process.env.MODE # why\n';

test('disable then enable gives the file back, and both can be repeated', () => {
  for (const text of [
    '# comment\n[]\n',
    OWN,
    OWN.replaceAll('\n', '\r\n'),
    `\uFEFF---\n${OWN}`,
    OWN.replace(/^(?=.)/gm, '  '),
  ]) {
    const disabled = disable(text);
    assert.match(disabled, /- id: slipstream\r?\n +disabled: true/);
    assert.equal(disable(disabled), disabled);
    assert.equal(enable(disabled), text);
    assert.equal(enable(text), text);
    assert.equal(/(?<!\r)\n/.test(disabled), !text.includes('\r'));
  }
});

test('the initial [] makes way for the block', () => {
  assert.match(disable('# a\n[] # b'), /^# a\n# b\n# >>>/);
});

test("enable overrules the user's own disabled entry without touching it", () => {
  const own = '- id: slipstream\n  disabled: true\n';
  assert.match(enable(own), new RegExp(`^${own}# >>>.*\\n- id: slipstream\\n  disabled: false`));
});

test('a file that it cannot be sure of is refused with the reason', () => {
  const block = disable('[]\n');
  const refusals = [
    ['[{id: a}]', /not a list with one/],
    ['id: a', /not a list with one/],
    [`${OWN}---\n- id: b\n`, /document marker/],
    [block.replace(/# <<<.*/, ''), /markers/],
    [block.replace('true\n', 'true\n  config: {}\n'), /did not write/],
    [`${block}  config: {}\n`, /continue its entry/],
  ];
  for (const [text, reason] of refusals) assert.throws(() => enable(text), reason);
});
