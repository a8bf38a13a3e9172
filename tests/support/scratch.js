import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'slipstream-')));
process.on('exit', () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));

/** A new empty folder, removed when this process ends. */
export const scratch = () => mkdtempSync(join(root, 'dir-'));
