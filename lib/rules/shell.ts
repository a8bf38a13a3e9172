/** Recognises plainly read-only shell commands. Whatever it does not fully understand is not one. */

type Check = (args: string[]) => boolean;

const MAX_COMMAND_LENGTH = 10_000;

const always: Check = () => true;
const flagsAre =
  (allowed: RegExp): Check =>
  (args) =>
    args.every((arg) => !arg.startsWith('-') || allowed.test(arg));

const GIT_READS = /^(status|log|show|diff|blame|grep|shortlog|rev-parse|rev-list|ls-files|ls-tree|merge-base)$/;
// Git accepts any unique start of a long flag, so --output, --open-files-in-pager, --ext-diff, --textconv
// and --help are refused by their first letters.
const gitFlags = flagsAre(/^(-[^-O]*|--(?!ou|op|ext|te|he).*)$/);

const git: Check = ([first = '', ...rest]) => {
  if (first === '--no-pager') return git(rest);
  if (first === '-C') return git(rest.slice(1));
  if (first === 'branch') return rest.every((arg) => /^(-[arv]+|--all|--list|--show-current)$/.test(arg));
  if (first === 'remote') return rest.every((arg) => arg === '-v');
  return GIT_READS.test(first) && gitFlags(rest);
};

/** The same program on every platform. `-z`, `--pre` and `--hostname-bin` make ripgrep run other programs. */
const PORTABLE: Record<string, Check> = { git, rg: flagsAre(/^(-[^-z]*|--(?!pre|search-zip|hostname-bin).*)$/) };

const tailFlags = flagsAre(/^(-\d+|-[qv]*[nc]?\+?\d*|--(lines|bytes)=.*)$/);
const HARMLESS = 'basename cat cd cmp cut diff dirname du echo grep head ls nl pwd realpath stat tr true wc which';
const BASH: Record<string, Check> = {
  ...Object.fromEntries(HARMLESS.split(' ').map((name) => [name, always])),
  ...PORTABLE,
  // The old form `+1f` follows the file, as `-f` does.
  tail: (args) => tailFlags(args) && args.every((arg) => /^(?!\+)|^\+\d+$/.test(arg)),
  sort: flagsAre(/^-[bdfghinrsuV]*([kt].*)?$/),
  // A second operand is an output file.
  uniq: (args) => args.every((arg) => /^-[cdiu]+$/.test(arg)),
  sed: ([quiet, script = '', ...files]) =>
    quiet === '-n' && /^\d+(,(\d+|\$))?p$/.test(script) && files.every((file) => !file.startsWith('-')),
  find: flagsAre(
    /^-(\d+\w?|[LPao]|and|or|not|i?(name|path|regex)|type|(max|min)depth|size|empty|newer|m(time|min)|prune|print0?)$/,
  ),
};

const CMDLETS = 'get-childitem get-content get-item get-location select-string test-path cat dir gc gci ls pwd';
// PowerShell accepts any unique start of a parameter: this refuses -Wait and the ones that set variables.
const cmdletFlags = flagsAre(/^-(?!w|o|.*variable)[a-z]+$/i);
const PWSH: Record<string, Check> = {
  ...Object.fromEntries(CMDLETS.split(' ').map((name) => [name, cmdletFlags])),
  ...PORTABLE,
};

// Quotes count only where nothing in them is expanded.
const BASH_TOKEN = /[ \t]*(?:(&&|\|\|?|;)|((?:[\p{L}\p{N}_@%+=:,./^~*?-]|'[^']*'|"(?:[^"$`\\]|\\[^"$`\\\n])*")+))/guy;
const PWSH_TOKEN = /[ \t]*()((?:[\p{L}\p{N}_+=:./\\~*?-]|'[^'"\u2013-\u201e]*'|"[^"$`\u2013-\u201e]*")+)/guy;
// PowerShell does not pass these on as the one argument that they seem to be: a word that goes on after its closing
// quote, an empty one, one that ends in a backslash inside quotes, and a `-name:value`.
const PWSH_SPLITS = /^('[^']*'|"[^"]*").|^(''|"")$|\\['"]$|^-[^-].*:/s;
const QUOTED = /'([^']*)'|"([^"]*)"/g;

/** `shell` is the tool's name. In bash, pipes and lists of such commands count too. */
export function isReadOnlyCommand(line: string, shell: string): boolean {
  if (line.length > MAX_COMMAND_LENGTH) return false;
  const isBash = shell === 'bash';
  const commands = splitCommands(line.trim(), isBash ? BASH_TOKEN : PWSH_TOKEN);
  return !!commands?.every(([name = '', ...words]) => {
    const programs = isBash ? BASH : PWSH;
    const program = isBash ? name : name.toLowerCase();
    const check = Object.hasOwn(programs, program) && programs[program];
    if (!check) return false;
    if (!isBash && [name, ...words].some((word) => PWSH_SPLITS.test(word))) return false;
    // A wildcard can expand to a file that is named like a flag.
    if (isBash && check !== always && words.some(mayExpandToFlag)) return false;
    return check(words.map((word) => word.replace(QUOTED, '$1$2')));
  });
}

/** Undefined if the line holds anything but words and separators. */
function splitCommands(line: string, token: RegExp): string[][] | undefined {
  const commands: string[][] = [[]];
  let consumed = 0;
  for (const [matched, separator, word = ''] of line.matchAll(token)) {
    consumed += matched.length;
    if (separator) commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return consumed === line.length ? commands : undefined;
}

function mayExpandToFlag(word: string): boolean {
  return /[*?]/.test(word.replace(QUOTED, '')) && !/^[\w./]/.test(word);
}
