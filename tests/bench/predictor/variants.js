// Builds the predictor with a part left out or a constant changed. The source is patched as it is bundled,
// so the product carries no switches for the benchmark's sake.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const FOLDER = fileURLToPath(new URL('../../../lib/gateway/predictor/', import.meta.url));

/** A patch is a pattern and its replacement. These make one for a feature, a function and a constant. */
const features = (...names) => names.map((name) => [new RegExp(`example\\.(own|shared)\\('${name}'`, 'g'), 'void (0']);
const returning = (name, value = '') => [new RegExp(`function ${name}\\([^]*?\\{\\n`, 'g'), `$& return ${value};`];
export const scaled = (name, factor) => [new RegExp(`const ${name} = `, 'g'), `$&${factor} * `];

/** Each group of features, as the patches that leave it out. */
export const PARTS = {
  'tool: its own earlier calls': features('calls', 'last outcome'),
  "tool: words in the user's message": features('word'),
  'tool: good arguments at hand': [[/probabilityOf\(model, readiness\)/g, 'inContext']],
  'value: name of its field': [returning('nameFitOf', 0)],
  'value: neighbouring words': features('neighbour'),
  'value: age': [[/example\.shared\('age', bucket/g, 'void (bucket']],
  'value: user named a field beside it': [returning('addMentions')],
  'value: place in a list': [returning('addListPosition')],
  'call: judged as a whole': [
    [/probability: probabilityOf\(model, example\) \}\);/g, 'probability: 1 / (1 + Math.exp(-example.prior)) });'],
  ],
  'call: pairs of values': [returning('addPairing')],
  'call: copied from one object': [returning('recordCopies', '[]')],
  'text: rewritten tokens': [returning('variantsOf', '[]')],
  'text: earlier arguments': [returning('sightingsInArguments', '[]')],
};

/** The constants that `tune` tries at half and at double their value. */
export const CONSTANTS = ['PRIOR_PRECISION', 'MAX_EVIDENCE', 'LEAST_FIT', 'USUAL_BAR', 'UNDRAFTED_LIKELIHOOD'];

/** Resolves to a function that makes a cold predictor. Rejects if a patch no longer fits the source. */
export async function buildVariant(patches) {
  const unused = new Set(patches);
  const patch = ({ path }) => {
    let contents = readFileSync(path, 'utf8');
    for (const entry of patches) {
      const patched = contents.replace(...entry);
      if (patched !== contents) unused.delete(entry);
      contents = patched;
    }
    return { contents, loader: 'ts' };
  };
  const { outputFiles } = await build({
    stdin: { contents: "export * from './predictor.ts'; export * from './model.ts';", resolveDir: FOLDER },
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    logLevel: 'error',
    plugins: [{ name: 'patch', setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, patch) }],
  });
  if (unused.size) throw new Error(`The predictor's source has nothing that matches ${[...unused][0][0]}`);
  const url = `data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`;
  const { Predictor, emptyModel } = await import(url);
  return (tools, salt) => {
    const predictor = new Predictor({ model: emptyModel(salt) });
    predictor.catalog.replace(tools);
    return predictor;
  };
}
