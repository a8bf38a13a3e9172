// The toolkit under test. The Deno and Bun runs replace this file with a plain import of mod.ts.
import { source } from '../support/source.js';

export default await source('mod.ts');
