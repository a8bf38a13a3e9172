// The rules that read a response's words. Every example is model-written.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toDsml } from '../../support/dsml.js';
import { source } from '../../support/source.js';

const { announcesCall, withoutAnnouncement } = await source('lib/rules/repairs/announcements/index.ts');
const { writtenCall } = await source('lib/rules/repairs/written-calls.ts');
const { readMarkup } = await source('lib/rules/repairs/leaked-markup.ts');

test('an announcement of a step is recognised', () => {
  const announcements = [
    'Let me read the file.',
    'The import is wrong, so I’ll fix it now.',
    "OK, now I'm going to run the tests",
    'Next I will check b.txt.',
    'Next, I need to open `src/a.ts`:',
    "I'll go ahead and update the config.",
    'Let me see if the build passes.',
    "I'll check that file for you.",
    'Let me read the file you mentioned.',
    'Let me check your config first.',
    'Why does it fail? Let me look at the log.',
    'Found it.\n\n**Let me patch the parser:**',
    "Let's dive into the second file...",
    'Reading b.txt now.',
    'Plan approved. Applying the edit now.',
    'You need no new key. Now I will check the config. Please hold on a moment.',
    'Now checking the second file:',
    'Now the second file:',
    'Now for b.txt:',
    'Let me open it. One moment, please.',
    'a.txt is done. Then let me open b.txt.',
    'Let me revert that change.',
    "Now I'll wire up the handler.",
    'Let me see what happens when the file is missing.',
    'Let me make sure the tests pass.',
    "You're right. I'll update the test.",
    "The test failed so I'll check the fixture.",
    'The import is wrong. Fixing it.',
    'Let me search for "foo"',
    "I'll retrieve the details. Please hold on for a moment.",
    '让我查看一下配置文件。',
    '让我检查一下测试是否通过。',
    '现在运行测试。',
    '测试失败了，我看下日志。',
    '第一个文件没问题。现在读取第二个文件：',
    '好的，我来帮你修改这个函数。',
    '接下来我会运行测试。',
    '我先看看 b.txt 的内容',
    '现在让我打开第二个文件，请稍等。',
    '下面修改 main.py：',
    '我将使用 read 工具读取 b.txt。',
    '我需要先确认一下 b.txt 的内容。',
    'a.txt 已经看完了，继续读取 b.txt。',
  ];
  assert.deepEqual(
    announcements.filter((text) => !announcesCall(text)),
    [],
  );
});

test('a question, an offer, a plan or a finished answer is not', () => {
  const others = [
    'Should I open b.txt next?',
    'Done. Let me know if you want more.',
    "If that looks right, I'll apply the patch.",
    "Say the word and I'll run the migration.",
    "Just send the path and I'll read it.",
    "Shall I go on? I'll start with the tests.",
    "Please confirm. I'll delete the branch.",
    "I'll check the output when the job ends.",
    "I'll update the docs in a follow-up.",
    "All finished. I'll check back later.",
    "Got it, I'll use tabs from now on.",
    "Understood. I'll use pnpm.",
    "I'll leave the rest as it is.",
    "I'll wait for the review.",
    'I will not run the script.',
    "I'll do my best.",
    'All finished. Let me make one thing clear, the cache was fine.',
    'I can run the tests next.',
    "The plan:\n1. I'll read the config.\n2. I'll fix the parser.",
    "First I'll read the config. Then I'll fix the parser.",
    'Running the tests now takes a second.',
    'The log says "Let me check the file."',
    '```\nLet me read the file:\n```',
    '> Let me read the file.',
    'Please provide the following:',
    "Noted. I'll run the tests before every commit.",
    "Got it, I'll add comments in English.",
    "This deletes all rows. With your OK, I'll run it.",
    "The job is running. I'll check back shortly.",
    'I need to see the error message to go further.',
    'I should have checked that first.',
    'Let me check: 17 × 3 = 51.',
    'Let me flag one risk.',
    "Hello! Let's get started.",
    '需要我继续读取 b.txt 吗？',
    '告诉我路径，我马上去读。',
    '我先不修改。',
    '我看没有问题。',
    '我会在提交前运行测试。',
    '首先打开设置，然后点击保存。',
    '现在运行结果与预期一致。',
    '如果需要，我会运行测试。',
    '确认后我再修改。',
    '我已经检查了两个文件。',
    '现在运行 npm test 即可。',
    '全部完成。下一步建议运行测试。',
    '好的，以后我会先运行测试。',
    '你说一声，我就开始修改。',
    '我会等你的回复再继续。',
    '现在读取速度更快。',
    '我们需要更新文档，这是主要结论。',
  ];
  assert.deepEqual(
    others.filter((text) => announcesCall(text)),
    [],
  );
});

test('only the announcing sentence is taken off', () => {
  const texts = ['It is 42. Let me check:', '是 42。让我检查一下。', 'Let me check.', 'It is 42.'];
  assert.deepEqual(texts.map(withoutAnnouncement), ['It is 42.', '是 42。', '', 'It is 42.']);
});

const INVOKE = '<invoke name="read">\n<parameter name="file_path">a</parameter>\n</invoke>';
const JSON_CALL = '{"name": "read", "arguments": {"file_path": "a"}}';
const READ = { name: 'read', parameters: { properties: { file_path: {} } } };
const isWritten = (text) => !!writtenCall(text, (name) => (name === 'read' ? READ : undefined));

test('a call written as text is found in each known format', () => {
  const calls = [
    `Reading.\n<function_calls>\n    ${INVOKE}\n</function_calls>`,
    `<minimax:tool_call>${INVOKE}</minimax:tool_call>`,
    `${INVOKE}\nWaiting for the result.`,
    '<invoke name="read">\n<parameter name="file_path">a',
    `<tool_call>\n${JSON_CALL}\n</tool_call>`,
    '<tool_call>\n<function=read>\n<parameter=file_path>a</parameter>\n</function>\n</tool_call>',
    '<tool_call>read<arg_key>file_path</arg_key><arg_value>a</arg_value></tool_call>',
    '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    '<read>\n<file_path>a</file_path>\n</read>',
    '<tool_call id="call_0" name="read">\n{"file_path": "a"}\n</tool_call>',
    'Checking the file first.\nread{"file_path": "a"}',
    'read({"file_path": "a"})',
    JSON_CALL,
    `我来读取文件：${JSON_CALL}`,
    `${JSON_CALL}\n${JSON_CALL}`,
    '{"tool": "read", "file_path": "a"}',
    '{"arguments": {"file_path": "a"}, "name": "read"}',
    `{"tool_calls": [{"type": "function", "function": ${JSON_CALL}}]}`,
    `Let me read it:\n\`\`\`json\n${JSON_CALL}\n\`\`\``,
    `\`\`\`json\n${JSON_CALL}\n\`\`\``,
  ];
  assert.deepEqual(
    calls.filter((text) => !isWritten(text)),
    [],
  );
});

test('an example, a definition or another tool’s name is no call', () => {
  const others = [
    `The format is:\n${INVOKE}`,
    `All finished.\n\`\`\`xml\n${INVOKE}\n\`\`\``,
    `All finished.\n\`\`\`xml\n${INVOKE}`,
    `All finished.\n\n${INVOKE.replace(/^/gm, '    ')}`,
    `All finished.\n${INVOKE.replace(/^/gm, '> ')}`,
    'It starts with `<invoke name="read">` and goes on.',
    'The tag <invoke name="read"> opens a call.',
    `${INVOKE}\n\nThat is how a call is written. The name picks the tool, and each parameter has a tag of its own.`,
    `Here is the payload:\n\`\`\`json\n${JSON_CALL}\n\`\`\``,
    `例如：${JSON_CALL}`,
    '{"name": "read", "description": "Reads", "parameters": {}}',
    '{"name": "read", "version": "1.0.0"}',
    '{"tool": "read", "reason": "It is the fastest."}',
    '<read>\n<title>Dune</title>\n</read>',
    '<tool name="read">Reads a file.</tool>',
    '```js\nread({"file_path": "a"})\n```',
    INVOKE.replace('read', 'render'),
    '<html>\n<body></body>\n</html>',
  ];
  assert.deepEqual(others.filter(isWritten), []);
});

const markupIn = (text, ...sources) => readMarkup(text, { tools: ['read'], channel: 'text', sources: () => sources });
const readOf = (path, style) => toDsml([{ name: 'read', args: { file_path: path } }], style);

test('markup is a quotation if a source holds that call, in any spelling', () => {
  const numbered = readOf('secret').replace(/^/gm, '12: ');
  const sources = [
    numbered,
    JSON.stringify(readOf('secret')),
    readOf('secret', { marker: '||DSML||', wrapper: '', gap: '' }),
  ];
  for (const from of sources) {
    assert.equal(markupIn(`It says:\n${readOf('secret')}`, from).kind, 'none');
    assert.equal(markupIn(`${readOf('a')}\n${readOf('secret')}`, from).kind, 'none');
    assert.equal(markupIn(readOf('a'), from).kind, 'calls');
  }
});

test('closers are stray only after a whole answer', () => {
  const closers = '</｜DSML｜parameter>\n</｜DSML｜invoke>';
  const texts = [
    '42\n',
    '没有问题。',
    'Both files are unchanged',
    '',
    'a.txt',
    'Let me read it.\n',
    'Reading first.\n',
  ];
  assert.deepEqual(
    texts.map((text) => markupIn(text + closers).followsAnswer),
    [true, true, true, false, false, false, false],
  );
  assert.equal(markupIn(`It ends in\n${closers}`, `It ends in\n${closers}`).kind, 'none');
  assert.equal(markupIn(`A \`<｜DSML｜invoke>\` tag opens it.\n${closers}`).followsAnswer, true);
});
