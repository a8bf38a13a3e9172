// The toolkit under test: its source, unless tests/built-toolkit.test.js asks for the built file.
// The Deno and Bun runs replace this file with a plain import of mod.ts.
import { source } from '../support/source.js';

export default await (globalThis.builtToolkit ?? source('mod.ts'));
