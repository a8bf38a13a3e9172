/** Turns a history file into episodes. Its name gives the compression, its first line the kind. */
import { readFileSync, statSync } from 'node:fs';
import zlib from 'node:zlib';
import type { Say } from '../../rules/language.ts';
import { messageOf } from '../../rules/values.ts';
import type { Episode } from './episode.ts';
import { episodeOfLog, isSessionHeader } from './session-log.ts';
import { episodeOfTrace } from './trace.ts';

const MAX_BYTES = 500_000_000;
const ZSTD_FILE = /\.zstd?$/i;

/** Throws if this Node cannot decompress one of the files. */
export function checkDecompression(files: string[], say: Say): void {
  const compressed = files.find((file) => ZSTD_FILE.test(file));
  if (!compressed || 'zstdDecompressSync' in zlib) return;
  throw new Error(
    say(
      `${compressed} is compressed with zstd, which Node ${process.versions.node} cannot read; use Node 22.15 or later, as dsh does`,
      `${compressed} 使用 zstd 压缩，Node ${process.versions.node} 无法读取；请与 dsh 一样使用 Node 22.15 或更高版本`,
    ),
  );
}

/** Throws an error that names the file, and the line where there is one. */
export function readEpisodes(file: string, knownTools: ReadonlySet<string> = new Set()): Episode[] {
  let place = file;
  try {
    const lines = new TextDecoder().decode(decompressed(file)).split('\n');
    const records = (function* () {
      let isLog: boolean | undefined;
      for (const [index, line] of lines.entries()) {
        if (!line.trim()) continue;
        place = `${file}, line ${index + 1}`;
        const record = parseLine(line);
        isLog ??= isSessionHeader(record);
        if (record !== undefined) yield record;
        // dsh may be writing a log's last line, or have been killed while it was.
        else if (!isLog || index < lines.length - 1)
          throw new Error('it is not JSON; expected one object a line, in UTF-8');
      }
    })();
    const episodes: Episode[] = [];
    for (const record of records) {
      episodes.push(isSessionHeader(record) ? episodeOfLog(record, records, knownTools) : episodeOfTrace(record));
    }
    return episodes;
  } catch (error) {
    throw new Error(`${place}: ${messageOf(error)}`);
  }
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function decompressed(file: string): Uint8Array {
  const tooLarge = new Error(`a history file may hold at most ${MAX_BYTES / 1e6} MB`);
  if (statSync(file).size > MAX_BYTES) throw tooLarge;
  const bytes = readFileSync(file);
  try {
    if (ZSTD_FILE.test(file)) return unzstd(bytes);
    return /\.gz$/i.test(file) ? zlib.gunzipSync(bytes, { maxOutputLength: MAX_BYTES }) : bytes;
  } catch (error) {
    throw error instanceof RangeError ? tooLarge : new Error(`it cannot be decompressed: ${messageOf(error)}`);
  }
}

/** dsh appends a frame for each write, and Node stops after one. A torn last frame gives what it has. */
function unzstd(bytes: Buffer): Buffer {
  const frames: Buffer[] = [];
  for (let offset = 0, room = MAX_BYTES; offset < bytes.length; ) {
    const options = { info: true, finishFlush: zlib.constants.ZSTD_e_flush, maxOutputLength: room };
    const { buffer, engine } = zlib.zstdDecompressSync(bytes.subarray(offset), options) as unknown as {
      buffer: Buffer;
      engine: zlib.Zlib;
    };
    // A copy, because each frame comes in a buffer of 16 KB however small it is.
    frames.push(Buffer.from(buffer));
    room -= buffer.length;
    offset += engine.bytesWritten || bytes.length;
  }
  return Buffer.concat(frames);
}
