import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';

const script = fileURLToPath(new URL('../../scripts/services.js', import.meta.url));

test.each([
  [['install', 'opensearch'], 1, 'needs micromamba, which is not on PATH'],
  [['start', 'opensaerch'], 2, 'There is no server "opensaerch"'],
  [['start'], 2, 'Usage'],
])('services %j on a bare machine says what is wrong, and prints no address', (args, status, message) => {
  const { folder } = createProject();
  const env = { PATH: folder, MILLRACE_SERVICES_DIR: folder };
  const ended = spawnSync(process.execPath, [script, ...args], { env, encoding: 'utf8' });
  expect(ended).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(message) });
});
