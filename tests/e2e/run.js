// Runs the end-to-end tests, or the files given, on the pinned Node.
import { spawnSync } from 'node:child_process';
import { installHost, NODE, PROJECT } from '../bed/install.js';

installHost();
const given = process.argv.slice(2);
const files = given.length ? given : ['tests/e2e/*.e2e.js'];
const options = ['--test', '--test-concurrency=2', '--test-timeout=600000', '--test-reporter=spec'];
process.exitCode = spawnSync(NODE, [...options, ...files], { cwd: PROJECT, stdio: 'inherit' }).status ?? 1;
