// Builds dist/: three bundles and their type declarations.
import { execFileSync } from 'node:child_process';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { build, transform } from 'esbuild';

const TOOLKIT_MAX_BYTES = 11_500;
/** Fields of objects that never leave the toolkit, so the minifier may rename them. */
const PRIVATE_FIELDS = /^(held|sound|wrapped|marker|lastTag|json|depth|isClosed|inString|escaped)$/;
const IMPORT = /import\{.*?";/g;

// The plugin and the command line import the built toolkit instead of holding a copy.
const sharedToolkit = {
  name: 'shared-toolkit',
  setup: (bundler) => bundler.onResolve({ filter: /\/mod\.ts$/ }, () => ({ path: './index.js', external: true })),
};
const output = { format: 'esm', target: 'node20', charset: 'utf8' };
const common = { ...output, bundle: true, platform: 'node' };
const consumer = { ...common, plugins: [sharedToolkit], minifySyntax: true, minifyWhitespace: true, lineLimit: 200 };
const smallest = { ...output, minify: true, supported: { 'regexp-unicode-property-escapes': true } };

async function buildToolkit() {
  const settings = { ...common, ...smallest, entryPoints: ['mod.ts'], mangleProps: PRIVATE_FIELDS, write: false };
  const [bundle] = (await build(settings)).outputFiles;
  writeFileSync('dist/index.js', await shareRepeatedWords(bundle.text));
}

/**
 * A minifying step that esbuild lacks: a property name or string that is used often enough is written once, as a
 * constant, so `list.length` becomes `list[a]`. The toolkit's tests run on the result as well as on the source.
 */
async function shareRepeatedWords(code) {
  const uses = code.match(/(?<=[."])[a-zA-Z]{3,}\b|(?<=[{,])[a-zA-Z]{3,}(?=:)/g);
  const spare = (word) => (uses.filter((use) => use === word).length - 1) * (word.length - 2);
  const candidates = [...new Set(uses)].filter((word) => spare(word) > 0).sort((a, b) => spare(b) - spare(a));
  let best = { words: [], code };
  for (const word of candidates) {
    const words = [...best.words, word];
    const attempt = await withConstants(code, words);
    if (attempt.length < best.code.length) best = { words, code: attempt };
  }
  return best.code;
}

async function withConstants(code, words) {
  const constantFor = (word) => `$$${word}`;
  // esbuild parses the code, so it marks real property names only.
  const marked = await transform(code, {
    ...smallest,
    mangleProps: new RegExp(`^(${words.join('|')})$`),
    mangleCache: Object.fromEntries(words.map((word) => [word, constantFor(word)])),
  });
  const shared = marked.code
    .replace(/(?:(\?\.)|\.)?(\$\$[a-zA-Z]+)/g, '$1[$2]')
    .replace(/"(\w+)"/g, (string, word) => (words.includes(word) ? ` ${constantFor(word)} ` : string));
  const constants = `var [${words.map(constantFor)}] = '${words.join(' ')}'.split(' ');`;
  // With the imports out of their way, all declarations join in one statement.
  const imports = shared.match(IMPORT).join('');
  return (await transform(imports + constants + shared.replace(IMPORT, ''), smallest)).code;
}

await Promise.all([
  buildToolkit(),
  build({ ...consumer, entryPoints: ['lib/plugin/index.ts'], outfile: 'dist/plugin.js' }),
  build({ ...consumer, entryPoints: ['lib/cli/index.ts'], outfile: 'dist/cli.js' }),
]);
rmSync('dist/types', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json'], { stdio: 'inherit' });

for (const file of ['index', 'plugin', 'cli']) console.log(`dist/${file}.js ${statSync(`dist/${file}.js`).size} bytes`);
const { size } = statSync('dist/index.js');
if (size > TOOLKIT_MAX_BYTES) throw new Error(`dist/index.js must be at most ${TOOLKIT_MAX_BYTES} bytes, is ${size}`);
