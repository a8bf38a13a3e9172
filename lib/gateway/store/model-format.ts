/** A model as it is stored: JSON, with the table cells in use packed into one base64 string. */
import { createHash } from 'node:crypto';
import { isRecord } from '../../rules/values.ts';
import type { Format } from '../../state/files.ts';
import { emptyModel, type KnownTool, type Model, TABLE_SIZE } from '../predictor/model.ts';

/** A cell is its index and one number for each table, little-endian. */
const CELL_BYTES = 16;

export interface StoredModel {
  salt: number;
  steps: number;
  tools: (KnownTool & { name: string })[];
  cells: string;
  /** SHA-256 of the fields above, since damage inside `cells` would still parse. */
  checksum: string;
}

/** Features are stored as hashes, so a change to any feature's meaning needs a new version. Deleting one does not. */
export const MODEL_FORMAT: Format<StoredModel> = {
  version: 1,
  isValid: (data): data is StoredModel => isRecord(data) && data.checksum === checksumOf(data),
};

export function encodeModel({ salt, steps, tools, weights, evidence, counts }: Model): StoredModel {
  const bytes = Buffer.allocUnsafe(TABLE_SIZE * CELL_BYTES);
  let offset = 0;
  for (let cell = 0; cell < TABLE_SIZE; cell++) {
    if (!weights[cell] && !evidence[cell] && !counts[cell]) continue;
    offset = bytes.writeUInt32LE(cell, offset);
    for (const table of [weights, evidence, counts]) offset = bytes.writeFloatLE(table[cell] as number, offset);
  }
  const cells = bytes.toString('base64', 0, offset);
  const content = { salt, steps, tools: [...tools].map(([name, tool]) => ({ name, ...tool })), cells };
  return { ...content, checksum: checksumOf(content) };
}

export function decodeModel({ salt, steps, tools, cells }: StoredModel): Model {
  const model = { ...emptyModel(salt), steps, tools: new Map(tools.map(({ name, ...tool }) => [name, tool])) };
  const bytes = Buffer.from(cells, 'base64');
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let offset = 0; offset < bytes.length; offset += CELL_BYTES) {
    const cell = view.getUint32(offset, true);
    model.weights[cell] = view.getFloat32(offset + 4, true);
    model.evidence[cell] = view.getFloat32(offset + 8, true);
    model.counts[cell] = view.getFloat32(offset + 12, true);
  }
  return model;
}

function checksumOf({ salt, steps, tools, cells }: Record<string, unknown>): string {
  return createHash('sha256')
    .update(JSON.stringify([salt, steps, tools]))
    .update(String(cells))
    .digest('hex');
}
