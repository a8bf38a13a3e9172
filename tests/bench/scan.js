// What a scan proposes for real servers' catalogs, asked through real dsh.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { boot, lab } from '../bed/index.js';

export async function run({ data }) {
  const folder = join(data, 'catalogs');
  const servers = readdirSync(folder).map((file) => [
    file.replace('.json', ''),
    lab(JSON.parse(readFileSync(join(folder, file), 'utf8'))),
  ]);
  const dsh = await boot({ servers: Object.fromEntries(servers) });
  try {
    console.log(`\n${(await (await dsh.open()).command('/slipstream scan')).text}`);
  } finally {
    await dsh.stop();
  }
}
