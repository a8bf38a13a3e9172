// Runs the toolkit's whole suite again on dist/index.js, so that the minifier cannot break anything unnoticed.
import { readdirSync } from 'node:fs';
import * as built from '../dist/index.js';

globalThis.builtToolkit = built;
const folder = new URL('./toolkit/', import.meta.url);
for (const file of readdirSync(folder).filter((name) => name.endsWith('.test.js'))) await import(new URL(file, folder));
