/** Edits our marked block in a profile's cordis.patch.yml as text, so that everything else stays as it was. */
import { say } from './language.ts';

const BEGIN = '# >>> dsh-slipstream: written by its enable and disable commands';
const END = '# <<< dsh-slipstream';
const EMPTY_LIST = /^\s*\[\s*\]\s*(#.*)?$/;

/** Throws, with the reason, on a file whose shape it cannot be sure of. */
export function withPluginEnabled(text: string, enabled: boolean): string {
  const mark = text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const newline = /\r\n|\r|\n/.exec(text)?.[0] ?? '\n';
  const lines = withoutBlock(text.slice(mark.length).match(/[^\r\n]*(\r\n|\r|\n)|[^\r\n]+/g) ?? []);
  const content = contentOf(lines);
  const isEmpty = content.every((line) => EMPTY_LIST.test(line.trimEnd()));
  const indent = isEmpty ? '' : listIndent(content);
  // The user's own entry may disable the row, and only a later entry can overrule it.
  const mayBeDisabled = [/\bid['"]?\s*:\s*['"]?slipstream\b/, /\bdisabled\b/].every((sign) =>
    sign.test(content.join('')),
  );
  const ended = (rest: string[]) => rest.join('').replace(/(?<=[^\r\n])$/, newline);

  if (enabled && !mayBeDisabled) return mark + (content.length ? lines.join('') : `${ended(lines)}[]${newline}`);
  const rest = lines.map((line) => (isEmpty && content.includes(line) ? (/#.*/s.exec(line)?.[0] ?? '') : line));
  const block = [BEGIN, `${indent}- id: slipstream`, `${indent}  disabled: ${!enabled}`, END, ''];
  return mark + ended(rest) + block.join(newline);
}

function withoutBlock(lines: string[]): string[] {
  const positionsOf = (marker: string) => lines.flatMap((line, index) => (line.trim() === marker ? index : []));
  const [begins, ends] = [positionsOf(BEGIN), positionsOf(END)];
  if (!begins.length && !ends.length) return lines;
  const [begin = 0, end = 0] = [begins[0], ends[0]];
  if (begins.length !== 1 || ends.length !== 1 || end < begin) {
    throw new Error(
      say(
        'the markers of our block are damaged; delete the block and try again',
        '我们写入的区块标记已损坏；请删除该区块后重试',
      ),
    );
  }
  if (!/^\s*- id: slipstream\s+disabled: (true|false)\s*$/.test(lines.slice(begin + 1, end).join(''))) {
    throw new Error(
      say(
        'our block holds lines that we did not write; move them out of it and try again',
        '我们的区块中有别处写入的行；请移出后重试',
      ),
    );
  }
  if (/^\s*[^\s-]/.test(contentOf(lines.slice(end + 1))[0] ?? '')) {
    throw new Error(
      say(
        'the lines after our block continue its entry; give them an entry of their own and try again',
        '区块之后的行接续了它的条目；请把它们写成单独的条目后重试',
      ),
    );
  }
  return lines.toSpliced(begin, end - begin + 1);
}

function contentOf(lines: string[]): string[] {
  const content = lines.filter((line) => !/^\s*(#|$)/.test(line));
  return /^---\s*(#|$)/.test(content[0] ?? '') ? content.slice(1) : content;
}

function listIndent(content: string[]): string {
  const indent = /^( *)-(\s|$)/.exec(content[0] ?? '')?.[1];
  if (indent === undefined)
    throw new Error(say('it is not a list with one "- " entry a line', '它不是每行以 "- " 开头的列表'));
  const belongs = new RegExp(`^${indent}( |-(\\s|$))`);
  const stray = content.find((line) => !belongs.test(line));
  if (stray === undefined) return indent;
  throw new Error(
    /^(---|\.\.\.)/.test(stray)
      ? say('it has a document marker after its entries', '条目之后有文档分隔标记')
      : say('a line is outside its list', '有一行不在列表之内'),
  );
}
