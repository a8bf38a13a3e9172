// Builds dist/: three bundles and their type declarations.
import { execFileSync } from 'node:child_process';
import { rmSync, statSync } from 'node:fs';
import { build } from 'esbuild';

const TOOLKIT_MAX_BYTES = 11_500;

// The plugin and the command line import the built toolkit instead of holding a copy.
const sharedToolkit = {
  name: 'shared-toolkit',
  setup: (bundler) => bundler.onResolve({ filter: /\/mod\.ts$/ }, () => ({ path: './index.js', external: true })),
};
const common = { bundle: true, format: 'esm', platform: 'node', target: 'node20', charset: 'utf8' };
const consumer = { ...common, plugins: [sharedToolkit], minifySyntax: true, minifyWhitespace: true, lineLimit: 200 };

await Promise.all([
  build({ ...common, entryPoints: ['mod.ts'], outfile: 'dist/index.js', minify: true }),
  build({ ...consumer, entryPoints: ['lib/plugin/index.ts'], outfile: 'dist/plugin.js' }),
  build({ ...consumer, entryPoints: ['lib/cli/index.ts'], outfile: 'dist/cli.js' }),
]);
rmSync('dist/types', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json'], { stdio: 'inherit' });

for (const file of ['index', 'plugin', 'cli']) console.log(`dist/${file}.js ${statSync(`dist/${file}.js`).size} bytes`);
const { size } = statSync('dist/index.js');
if (size > TOOLKIT_MAX_BYTES) throw new Error(`dist/index.js must be at most ${TOOLKIT_MAX_BYTES} bytes, is ${size}`);
