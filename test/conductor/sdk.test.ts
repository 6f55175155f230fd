import { execFile, spawn } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sdkFolder as folder, installJavaScriptSdk, installPythonSdk } from '../../scripts/sdks.js';
import { startConductor } from './support.js';

const workers = {
  JavaScript: [process.execPath, 'worker.js'],
  Python: [join(folder, '.venv/bin/python'), 'worker.py'],
};
const adminToken = 'an-admin-token-of-enough-length';

beforeAll(() => {
  installJavaScriptSdk();
  installPythonSdk();
}, 600_000);

describe.each([false, true])('with authentication %s', (guarded) => {
  test.each(Object.keys(workers))("the %s SDK's worker serves a workflow and a native pipeline", async (language) => {
    const conductor = await startConductor(
      guarded ? { env: { MILLRACE_ADMIN_TOKEN: adminToken }, token: adminToken } : {},
    );
    const { server } = conductor;
    async function environmentFor(role) {
      const key = guarded && (await server.ok('POST', '/v1/tokens', { name: role, role }));
      const credentials = key && { CONDUCTOR_AUTH_KEY: role, CONDUCTOR_AUTH_SECRET: key.token };
      return { PATH: process.env.PATH, CONDUCTOR_SERVER_URL: `${server.url}/api`, ...credentials };
    }
    const [program, script] = workers[language];
    const worker = spawn(program, [script, 'double'], {
      cwd: folder,
      env: await environmentFor('work'),
      stdio: 'ignore',
    });
    onTestFinished(() => void worker.kill('SIGKILL'));

    const { stdout } = await promisify(execFile)(process.execPath, ['client.js'], {
      cwd: folder,
      env: await environmentFor('admin'),
    });
    const { ids, name } = JSON.parse(stdout.trim().split('\n').at(-1));
    expect([name, ...(await Promise.all(ids.map(conductor.ended)))]).toMatchObject([
      'quadruple',
      { status: 'COMPLETED', output: { n: 12 } },
      { status: 'FAILED', reasonForIncompletion: expect.stringContaining('negative') },
    ]);

    await server.register('native', { steps: [{ id: 'twice', worker: { queue: 'double' }, into: 'twice' }] });
    expect((await server.ended((await server.submit('native', { n: 4 })).id)).document).toEqual({
      n: 4,
      twice: { n: 8 },
    });
  });
});

test('a token reaches only what its role and tenant allow', async () => {
  const conductor = await startConductor({ env: { MILLRACE_ADMIN_TOKEN: adminToken }, token: adminToken });
  const { server } = conductor;
  await conductor.define('w', [{ name: 't', taskReferenceName: 't' }]);
  const id = await conductor.start('w');
  const { taskId } = (await conductor.get(id)).tasks[0];
  const tokenOf = async (role, tenants) => (await server.ok('POST', '/v1/tokens', { name: role, role, tenants })).token;
  const as = (token, method, path, body = undefined) =>
    server.call(method, `/api${path}`, body, { 'x-authorization': token });
  const [stranger, submitter] = [await tokenOf('admin', ['other']), await tokenOf('submit', ['default'])];
  const result = { workflowInstanceId: id, taskId, status: 'COMPLETED' };
  const answers = [
    await as(stranger, 'GET', `/workflow/${id}`),
    await as(stranger, 'POST', '/tasks', result),
    await as(stranger, 'GET', '/metadata/workflow/w'),
    await as(stranger, 'GET', '/tasks/poll/t'),
    await as(submitter, 'POST', '/tasks', result),
    await as(submitter, 'DELETE', '/metadata/workflow/w/1'),
    await as('', 'POST', '/token', { keyId: 'admin', keySecret: 'wrong' }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 404, 204, 403, 403, 401]);
  expect((await as('wrong', 'GET', '/tasks/poll/t')).body.error).toBe('INVALID_TOKEN');

  const own = {
    name: 'get',
    taskReferenceName: 'get',
    type: 'HTTP',
    inputParameters: { uri: `${server.url}/healthz`, method: 'GET' },
  };
  const inline = await as(submitter, 'POST', '/workflow', { workflowDef: { name: 'inline', tasks: [own] } });
  expect((await conductor.ended(inline.text)).reasonForIncompletion).toMatch('fetch.allow');
});
