import { register } from 'node:module';

register('./typescript-hooks.js', import.meta.url);

/** Imports a TypeScript source file by its path from the project root. */
export const source = (path) => import(new URL(`../../${path}`, import.meta.url));
