import { expect, test } from 'vitest';
import { clean } from '../../src/index.js';
import { createProject, numbered } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { everythingIn, posting, query, runIn, takeCalls } from './helpers.js';

/** Five documents through steps a, b and c. Document 2 fails at c until `mend`. */
async function setUp() {
  let mended = false;
  const stub = await startStub(({ path, body }) => (path === '/c' && body.id === 2 && !mended ? reply(400) : body));
  const project = createProject({ 'docs.jsonl': numbered(5) });
  const pipeline = posting(stub, ['a', 'b', 'c']);
  const again = async (options = {}) => ({ ...(await runIn(project, pipeline, options)), calls: takeCalls(stub) });
  const mend = () => {
    mended = true;
  };
  return { project, pipeline, again, mend };
}

const everything = { '/a': 5, '/b': 5, '/c': 5 };

test('resumes from the failed step, whatever the credentials, limits, timeouts and retries', async () => {
  const { project, pipeline, again, mend } = await setUp();
  const { nlp } = pipeline.services;
  nlp.headers = { authorization: 'Bearer ${env.T}', 'x-sent-at': '${Date.now()}' };
  nlp.query = { api_key: '${env.T}' };
  expect(await again({ env: { T: 'first-token' } })).toMatchObject({ said: 'Starting a new batch.', failed: 1 });
  mend();
  Object.assign(nlp, { concurrency: 2, rate: '500/s', timeout: '1m', retry: { attempts: 9 } });
  Object.assign(pipeline.steps[0], { timeout: '2m', retry: { attempts: 3 } });
  pipeline.limits = { replySize: '1MB' };
  const { said, calls, ...summary } = await again({ env: { T: 'second-token' } });
  expect(said).toMatch(/^Resuming the batch that began \S+ ?\S* ago/);
  expect(calls).toEqual({ '/c': 1 });
  expect(summary).toMatchObject({ completed: 5, earlier: 4, failed: 0 });
  expect(project.lines('out.jsonl')).toEqual(numbered(5, (id) => ({ a: { id }, b: { id }, c: { id } })));
});

test('after step 3 is edited, again and again, steps 1 and 2 make no calls', async () => {
  const { project, pipeline, again } = await setUp();
  await again();
  pipeline.steps[2].http.body.version = 2;
  expect((await again({ limit: 1 })).calls).toEqual({ '/c': 1 });
  pipeline.steps[2].http.path = '/d';
  const { said, calls } = await again();
  expect(said).toMatch(/^The steps changed. .* reuses identical calls/);
  expect(calls).toEqual({ '/d': 5 });
  expect(query(project, 'SELECT count(*) FROM batches UNION ALL SELECT count(*) FROM jobs')).toEqual([1, 5]);
});

test('a changed input calls only for what is new', async () => {
  const { project, again } = await setUp();
  await again();
  project.write('docs.jsonl', [{ id: 9 }, { id: 4 }, { id: 0 }]);
  const { said, calls } = await again();
  expect(said).toMatch(/^The input changed/);
  expect(calls).toEqual({ '/a': 1, '/b': 1, '/c': 1 });
  expect(project.lines('out.jsonl').map(({ c }) => c.id)).toEqual([9, 4, 0]);
});

test('another address, or another value of a plain header, is another call', async () => {
  const { pipeline, again } = await setUp();
  pipeline.services.nlp.headers = { 'x-model': '${env.MODEL}' };
  await again({ env: { MODEL: 'small' } });
  expect((await again({ env: { MODEL: 'large' } })).calls).toEqual(everything);
  pipeline.services.nlp.url += '/v2';
  expect((await again({ env: { MODEL: 'large' } })).calls).toEqual({ '/v2/a': 5, '/v2/b': 5, '/v2/c': 5 });
});

test('a completed batch is run anew but for its cache, and --reuse spares all but writes', async () => {
  const { pipeline, again, mend } = await setUp();
  mend();
  pipeline.steps[0].cache = true;
  pipeline.steps[1].cache = false;
  await again();
  const anew = await again();
  expect(anew.said).toMatch(/completed. Starting a new one that calls everything again/);
  expect(anew.calls).toEqual({ '/b': 5, '/c': 5 });
  const reusing = await again({ reuse: true });
  expect(reusing.said).toContain('reuses identical calls');
  expect(reusing.calls).toEqual({ '/b': 5 });
});

test('--fresh starts over', async () => {
  const { again } = await setUp();
  await again();
  expect(await again({ fresh: true })).toMatchObject({
    said: expect.stringMatching(/^Starting over/),
    calls: everything,
  });
});

test('a trial with --limit is not paid for twice', async () => {
  const { project, again, mend } = await setUp();
  mend();
  expect(await again({ limit: 2 })).toMatchObject({ completed: 2, limited: true });
  expect(project.lines('out.jsonl')).toHaveLength(2);
  expect(await again({ limit: 1 })).toMatchObject({ completed: 1, steps: Array(3).fill({ calls: 0 }) });
  expect((await again()).calls).toEqual({ '/a': 3, '/b': 3, '/c': 3 });
  expect(project.lines('out.jsonl')).toHaveLength(5);
});

test('clean keeps what can be resumed, and frees the rest', async () => {
  const { project, pipeline, again, mend } = await setUp();
  const data = project.path('.millrace');
  expect(await clean({ data })).toMatchObject({ batches: 0 });
  expect(project.exists('.millrace')).toBe(false);
  pipeline.steps[0].cache = true;
  project.write(
    'docs.jsonl',
    numbered(5, (id) => ({ text: String(id).repeat(300_000) })),
  );
  await again();
  expect(await clean({ data, keepCache: true })).toMatchObject({ batches: 0, kept: 1, cached: 0 });
  mend();
  expect((await again()).calls).toEqual({ '/c': 1 });
  const { code, stdout } = await project.millrace(['clean']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^Removed 1 batch and 5 cached results, which freed 1/)]);
  // An empty store is a little over half a megabyte, and each document would add 300 KB.
  expect(everythingIn(data).length).toBeLessThan(750_000);
  await again({ limit: 1 });
  expect(await clean({ data, all: true })).toMatchObject({ batches: 1, kept: 0 });
});

test('a data folder of a newer schema is refused and left as it is', async () => {
  const { project, pipeline, again } = await setUp();
  await again();
  query(project, 'PRAGMA user_version = 99');
  const before = project.text('.millrace/millrace.db');
  project.write('pipeline.yaml', pipeline);
  expect(await project.run()).toMatchObject({ code: 2, stderr: expect.stringContaining('newer Millrace (schema 99') });
  expect(project.text('.millrace/millrace.db') === before).toBe(true);
});
