// Rows as newer dsh and Windows have them, which the test bed cannot run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { isMcpUrl, serversAt, serversLaunchedAs } = await source('lib/plugin/host/mcp-servers.ts');
const template = (name) => `$\{credential:${name}}`;
const serversOf = (rows) => Object.entries(rows).map(([serverName, row]) => ({ row: { serverName, ...row } }));
const namesOf = (servers) => servers.map(({ row }) => row.serverName).join();

test('a process belongs to the row that spells out most of its command line, folder and environment', () => {
  const npx = { command: 'npx', args: ['-y', '@scope/db'] };
  const servers = serversOf({
    plain: npx,
    staging: { ...npx, env: { DB: 'staging' } },
    elsewhere: { ...npx, cwd: '/srv' },
    work: { command: 'gh', args: [`--token=${template('WORK')}`] },
    home: { command: 'gh', args: [`--token=${template('HOME')}`] },
  });
  const owners = (args, more) => namesOf(serversLaunchedAs(servers, { args, env: {}, ...more }));
  const args = ['npx', '-y', '@scope/db'];
  assert.equal(owners(args), 'plain');
  assert.equal(owners(args, { env: { DB: 'staging' } }), 'staging');
  assert.equal(owners(args, { cwd: '/srv' }), 'elsewhere');
  assert.equal(owners(args, { env: undefined }), 'plain,staging,elsewhere');
  assert.equal(owners(['gh', '--token=abc']), 'work,home');
  assert.equal(
    owners(['C:\\Windows\\system32\\cmd.exe', '/d', '/s', '/c', '"npx ^^^"-y^^^" ^^^"@scope/db^^^""']),
    'plain',
  );
  assert.equal(owners(['bash', '-c', 'npx -y @scope/db']), '');
});

test('a request belongs to the row with its address, and then its headers', () => {
  const rows = {
    a: { url: 'https://MCP.example', headers: { 'X-Account': 'a' } },
    b: { url: 'https://mcp.example/', headers: { 'X-Account': 'b' } },
    keyed: { url: `https://other.example/mcp?key=${template('KEY')}` },
  };
  const owners = (url, headers) => namesOf(serversAt(serversOf(rows), url, new Headers(headers)));
  assert.equal(owners('https://mcp.example/', { 'x-account': 'b' }), 'b');
  assert.equal(owners('https://other.example/mcp?key=1'), 'keyed');
  assert.equal(owners('https://other.example/rpc'), '');

  const fibers = serversOf(rows).map(({ row }) => ({ config: row }));
  const ctx = { registry: new Set([{ name: 'mcp-client', fibers }]) };
  const urls = ['https://mcp.example/moved/', 'https://other.example/mcp/?key=1', 'https://third.example/mcp'];
  assert.deepEqual(
    urls.map((url) => isMcpUrl(ctx, url)),
    [true, true, false],
  );
});
