// Runs every example in the docs and in the toolkit's comments, against the built package.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import * as toolkit from '../dist/index.js';
import { scratch } from './support/scratch.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
process.env.HOME = scratch();
const read = (path) => readFileSync(path, 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(folder).flatMap((name) => (name.endsWith(ending) ? `${folder}/${name}` : []));
const examplesIn = (text) => [...text.matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code);
const runModule = (code) =>
  import(
    `data:text/javascript,${encodeURIComponent(code.replaceAll("'dsh-slipstream';", `'${new URL('../dist/index.js', import.meta.url)}';`))}`
  );
const pages = ['README.md', 'README.zh.md', ...filesIn('docs', '.md')];

for (const page of pages) {
  for (const [index, code] of examplesIn(read(page)).entries())
    test(`${page}: example ${index + 1}`, () => runModule(code));
}

const commented = filesIn('lib/toolkit', '.ts').flatMap((path) => examplesIn(read(path).replace(/^ \* ?/gm, '')));
for (const name of Object.keys(toolkit)) {
  test(`${name} has an example that runs, and is in the API page`, async () => {
    const examples = commented.filter((code) => code.includes(name));
    assert.ok(examples.length > 0 && read('docs/toolkit.md').includes(`\`${name}`));
    const imports = `import assert from 'node:assert/strict'; import { ${Object.keys(toolkit)} } from 'dsh-slipstream';`;
    for (const code of examples) await runModule(imports + code);
  });
}

test('links between pages lead somewhere', () => {
  for (const page of pages) {
    for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g))
      assert.ok(statSync(new URL(target, new URL(`../${page}`, import.meta.url))));
  }
});

test('the README states the built sizes', () => {
  for (const file of ['index', 'plugin', 'cli']) {
    const stated = new RegExp(`dist/${file}\\.js.*?([\\d.]+) KB`).exec(read('README.md'))[1];
    assert.ok(Math.abs(statSync(`dist/${file}.js`).size / 1000 / stated - 1) < 0.03, file);
  }
});
