import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { isReadOnlyCommand } = await source('lib/rules/shell.ts');
const lines = (strings) => strings.raw[0].trim().split(/\n\s*/);
const accepted = (commands, shell) => commands.filter((command) => isReadOnlyCommand(command, shell));

test('plain reads in bash are read-only', () => {
  const reads = lines`
    git status
    git -C sub --no-pager log --oneline -n 5 --format='%h %s'
    git diff HEAD~1 -- src/*.ts
    git branch -a
    ls -la 文档 *.md
    cat "a b.txt" | head -n 20 | wc -l
    rg -n 'a|b > $(c)' src | sort -k2,2 -rn | uniq -c
    grep -r "a\.b" .
    find . -name '*.ts' -not -path './x/*' -type f
    cd src && ls; tail -n 5 log; tail -n +2 log
    sed -n '10,20p' a.txt`;
  assert.deepEqual(accepted(reads, 'bash'), reads);
});

test('anything in bash that could write, wait or run something else is not', () => {
  const others = lines`
    ls > out
    ls 2>&1
    cat < in
    cat $(rm a)
    cat "$(rm a)"
    echo $HOME
    cat <(rm a)
    ls &
    ls; rm a
    ls | tee out
    ls | xargs rm
    ls |
    A=1 ls
    ./ls
    constructor
    ls 'unclosed
    find . -delete
    find . '-delete'
    find . -del"ete"
    find . -del\ete
    find . -{delete,print}
    find . -exec rm a +
    find . -fprint out
    find *
    sort -o out in
    sort -ro out in
    sort --output=out in
    sort --compress-program=rm in
    uniq in out
    tail -f log
    tail +1f log
    tail '+2cf' log
    sed -i s/a/b/ a
    sed -n 1p -i a
    sed -n 'w out' a
    rg --pre rm a
    rg -nz a
    git diff --output=out
    git log --outp out
    git diff --ext-diff
    git grep -Orm a
    git -c core.pager=rm log
    git branch new
    git branch -D old
    git remote add a b
    git stash
    git`;
  assert.deepEqual(
    accepted([...others, '', 'ls\nrm a', 'ls `rm a`', 'cat "`rm a`"', `ls ${'a'.repeat(20_000)}`], 'bash'),
    [],
  );
});

test('in pwsh only a single plain command is read-only', () => {
  const reads = lines`
    Get-ChildItem -Recurse C:\src\*.ts
    get-content 'a b.txt' -TotalCount 5
    git log --format='%h %s'
    git status`;
  const others = lines`
    Get-Content a | Remove-Item
    ls; rm a
    Get-Content (Remove-Item a)
    Get-Content "$(rm a)"
    Get-Content a -Wait
    Get-Content a –Wait
    ls 'a’; rm b; ‘c'
    git diff --output=a
    git diff 'HEAD'--output=a.txt
    git diff "HEAD"--output=a.txt
    git diff 'HEAD''--output=a'
    git diff -U1:--output=a
    git -C '' log reset
    git diff 'a b\' 'c --output=a'
    sort a /o b`;
  assert.deepEqual(accepted([...reads, ...others], 'pwsh'), reads);
});
