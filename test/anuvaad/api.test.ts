import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { reply, startStub } from '../support/stub.js';
import { as, base, clientOf, model, workflow } from './support.js';

const done = { state: 'DONE', output: { text: 'done' } };
const blocks = { recordID: 'r', locale: 'en', textBlocks: [{ text: 'a' }], model };

async function setUp(handle = () => done, { settings = { trustGateway: true }, options = {} } = {}) {
  const stub = await startStub(handle);
  const sync = (code, translation, ...tools) =>
    workflow(
      code,
      tools.map((name) => ({ name })),
      { type: 'SYNC', translation },
    );
  const workflowCodes = [
    sync('BLOCKS', 'BLOCK', 'SYNC-BLOCK-TOKENISER', 'SYNC-BLOCK-TRANSLATOR'),
    sync('SENTENCES', 'SENTENCE', 'SYNC-PARAGRAPH-TOKENIZER', 'SYNC-SENTENCE-TRANSLATOR'),
    sync('LONE', 'BLOCK', 'TRANSLATOR'),
    sync('PRE', 'PREPROCESS', 'SYNC-DOCUMENT-PREPROCESS'),
    sync('ODD', 'ODD', 'TRANSLATOR'),
    workflow('UNSET', [{ name: 'ALIGNER' }]),
  ];
  const names = new Set(workflowCodes.flatMap(({ sequence }) => sequence.map(({ tool }) => tool[0].name)));
  const ToolConfigs = [...names].map((name) => ({
    ...{ name, 'kafka-input': 'NOT_SET_IN', 'kafka-output': 'NOT_SET_OUT' },
    'api-details': [{ uri: `${stub.url}/${name}` }],
  }));
  const files = await startStub(() => JSON.stringify({ ToolConfigs }));
  const server = await startServer(
    {
      'millrace.yaml': { edges: { anuvaad: { workflows: 'w.yml', ...settings } } },
      'w.yml': { WorkflowConfigs: [{ numPartitions: 'PARTITIONS' }, { workflowCodes }] },
    },
    { ...options, env: { ANUVAAD_ETL_TOOL_CONFIG_FILE_URL: `${files.url}/tools.yml`, ...options.env } },
  );
  const client = clientOf(server);
  const run = (more = {}, headers = undefined) =>
    client.post('sync/initiate', { workflowCode: 'PRE', input: {}, ...more }, headers);
  return { ...client, server, stub, run };
}

test('a SYNC workflow calls its tools in turn, each in its own form', async () => {
  const sentences = [{ s_id: 1, src: 'a' }];
  const { run, stub } = await setUp(({ path, body }) => {
    if (path.includes('TRANSLATOR')) return reply(500, done);
    const output = body.input.paragraphs
      ? [{ ...model, sentences }]
      : { record_id: 'r', locale: 'en', text_blocks: [1] };
    return { output, error: null };
  });
  const { status, body } = await run({ workflowCode: 'BLOCKS', ...blocks, context: 'LAW' });
  expect(status).toBe(200);
  expect(body).toMatchObject({
    ...done,
    status: 'COMPLETED',
    translation: 'BLOCK',
    target_language_code: 'hi',
    taskDetails: [],
  });
  expect([body.input, body.metadata]).toEqual([undefined, undefined]);
  await run({ workflowCode: 'SENTENCES', ...model, locale: 'en', paragraphs: sentences });
  await run({ workflowCode: 'LONE', ...blocks, modifiedSentences: [1] });
  expect(stub.calls[0]).toMatchObject({ path: '/SYNC-BLOCK-TOKENISER', headers: { userid: 'u1', 'x-user-id': 'u1' } });
  expect(stub.calls.slice(0, 4).map(({ body: sent }) => [sent.tool, sent.stepOrder, sent.input])).toEqual([
    ['TOKENISER', 0, { record_id: 'r', model_id: 7, locale: 'en', text_blocks: blocks.textBlocks }],
    ['TRANSLATOR', 0, { recordID: 'r', locale: 'en', textBlocks: [1], model, context: 'LAW' }],
    ['TOKENISER', 0, { ...model, locale: 'en', paragraphs: sentences }],
    ['TRANSLATOR', 0, { ...model, sentences, workflowCode: 'SENTENCES' }],
  ]);
  expect(stub.calls[4].body).toMatchObject({
    input: blocks,
    source_language_code: 'en',
    metadata: { module: 'TRANSLATOR' },
  });
});

test("a SYNC tool's failure, silence or absence is the caller's 400", async () => {
  const answers = [{ error: { message: 'torn' } }, { http: { status: 400 }, why: 'odd' }, '<html>', {}, { output: 1 }];
  const settings = { trustGateway: true, overrides: { TRANSLATOR: { timeout: '100ms' } } };
  const { run, stub, job } = await setUp(({ body }) => answers[body.input.n], { settings });
  for (const [n, said] of ['torn', 'odd', 'no JSON', 'no output', 'no state'].entries()) {
    const { status, body } = await run({ input: { n } });
    expect([status, body.code, body.message]).toEqual([400, 'ERROR_FROM_TOOL', expect.stringContaining(said)]);
    expect(await job(body.jobID)).toMatchObject({ status: 'FAILED', error: body });
  }
  expect(stub.calls).toHaveLength(5);
  const silent = await run({ workflowCode: 'LONE', ...blocks, modifiedSentences: [1] });
  expect(silent).toMatchObject({ status: 400, body: { code: 'SYNC_WFLOW_ERROR' } });
  await stub.stop();
  expect(await run()).toMatchObject({ status: 400, body: { code: 'ERROR_FROM_TOOL' } });
});

test('bad requests get their codes, and a disabled workflow says why', async () => {
  const { run, post, server, search } = await setUp();
  const codeOf = async (sent) => (await sent).body.code;
  expect(await codeOf(post('sync/initiate', 'null'))).toBe('INPUT_NOT_FOUND');
  expect(await codeOf(run({ workflowCode: undefined }))).toBe('WOFKLOWCODE_NOT_FOUND');
  expect(await codeOf(run({ workflowCode: 'constructor' }))).toBe('WORKFLOW_NOT_FOUND');
  expect(await codeOf(run({ workflowCode: 'UNSET' }))).toBe('UNSUPPORTED_WF_CODE');
  expect(await codeOf(run({ workflowCode: 'ODD' }))).toBe('UNSUPPORTED_SYNC_WF');
  expect(await post('async/initiate', { workflowCode: 'UNSET' })).toMatchObject({
    status: 400,
    body: { code: 'WORKFLOW_DISABLED', errorType: 'core-error', message: expect.stringContaining('NOT_SET_IN') },
  });
  for (const sent of [
    run({}, { 'x-user-id': 'u1' }),
    post('sync/initiate', '{'),
    post('jobs/search/bulk', { limit: -1 }),
  ])
    expect(await sent).toMatchObject({ status: 400, body: { status: 'FAILED', message: expect.any(String) } });
  expect((await search()).count).toBe(0);
  expect(await server.ok('GET', `${base}/v1/workflow/configs/search`)).toMatchObject({
    numPartitions: 'PARTITIONS',
    workflowCodes: { PRE: { type: 'SYNC' }, UNSET: { disabled: expect.stringContaining('NOT_SET_OUT') } },
  });
  expect(server.running.stderr).toContain('UNSET: disabled');
  expect(await server.ok('GET', `${base}/health`)).toEqual({ code: '200', status: 'ACTIVE' });
});

test('search filters, pages and counts, within what the caller may see', async () => {
  const { run, search, post } = await setUp(({ body }) => (body.input.bad ? {} : done));
  const ids = [];
  for (const [jobName, headers] of [['a.pdf'], ['b.pdf'], ['c.txt'], ['d', as('u2')], ['e', as('u3', 'other')]])
    ids.push((await run({ jobName, input: { bad: jobName === 'c.txt' } }, headers)).body.jobID);
  const found = async (criteria, headers = undefined) =>
    (await search(criteria, headers)).jobs.map(({ jobID }) => ids.indexOf(jobID));
  expect(await found({ jobIDs: [''], userIDs: [], statuses: [], limit: 0 })).toEqual([2, 1, 0]);
  expect(await search({ offset: 1, limit: 1 })).toMatchObject({ count: 3, jobs: [{ jobID: ids[1] }] });
  expect(await search({ inputFileName: '^[ab]\\.pdf$', offset: 1 })).toMatchObject({
    count: 2,
    jobs: [{ jobID: ids[0] }],
  });
  expect((await search({ inputFileName: '(' })).status).toBe('FAILED');
  expect(await found({ statuses: ['FAILED'], workflowCodes: ['PRE', 'LONE'] })).toEqual([2]);
  expect(await found({ workflowCodes: ['LONE'] })).toEqual([]);
  const [failed] = (await search({ jobIDs: [ids[2]], error: false })).jobs;
  expect([failed.error, failed.taskDetails]).toEqual([undefined, undefined]);
  expect(
    await found({ filterByStartTime: { startTimeStamp: failed.startTime, endTimeStamp: failed.startTime } }),
  ).toEqual([2]);

  const everyone = { isReviewer: true, orgIDs: ['org', 'other'] };
  expect(await found({ userIDs: ['u2'] })).toEqual([]);
  expect(await found(everyone)).toEqual([2, 1, 0]);
  expect(await found(everyone, as('u1', 'org', 'TRANSLATOR,REVIEWER'))).toEqual([3, 2, 1, 0]);
  expect(await found(everyone, as('u1', 'org', 'SUPERADMIN'))).toEqual([4, 3, 2, 1, 0]);

  const mixed = await post('jobs/mark-inactive', { jobIDs: [ids[0], ids[3]] });
  expect(mixed).toMatchObject({ status: 400, body: { status: 'FAILED', succeeded: [], failed: [ids[0], ids[3]] } });
  expect((await post('jobs/mark-inactive', { jobIDs: [ids[1]] })).body).toMatchObject({
    status: 'SUCCESS',
    succeeded: [ids[1]],
  });
  expect(await found({})).toEqual([2, 0]);
});

test('granularity follows a review through its turns', async () => {
  const { run, post, job, search } = await setUp();
  const [{ body: one }, { body: other }] = [await run(), await run()];
  const mark = async (name, headers = undefined) =>
    (await post('setGranularity', { jobID: one.jobID, granularity: [name] }, headers)).body;
  expect((await mark('other')).code).toBe('GRANULARITY_NOT_FOUND');
  expect((await mark('reviewerInProgress')).status).toBe('FAILED');
  expect((await mark('manualEditingStartTime', as('u9', 'other'))).status).toBe('FAILED');
  expect((await mark('manualEditingStartTime', { 'x-user-id': 'u9' })).status).toBe('FAILED');
  await Promise.all([mark('manualEditingStartTime'), mark('manualEditingStartTime')]);
  expect((await mark('manualEditingStartTime', { 'x-user-id': 'u1' })).status).toBe('SUCCESS');
  for (const [name, currentStatus] of [
    ['manualEditingEndTime', 'manual_editing_completed'],
    ['reviewerInProgress', 'reviewer_in_progress'],
    ['manualEditingStartTime', 'manual_reediting_in_progress'],
    ['manualEditingEndTime', 'manual_editing_completed'],
    ['reviewerInProgress', 'reviewer_in_progress'],
    ['reviewerCompleted', 'reviewer_completed'],
    ['parallelDocumentUpload', 'parallel_document_uploaded'],
  ]) {
    expect((await mark(name)).status).toBe('SUCCESS');
    expect((await job(one.jobID)).granularity.currentStatus).toBe(currentStatus);
  }
  expect((await search({ currentStatus: ['parallel_document_uploaded'] })).jobs).toMatchObject([{ jobID: one.jobID }]);
  expect((await search({ currentStatus: ['auto_translation_completed'] })).jobs).toMatchObject([
    { jobID: other.jobID },
  ]);
});

test("the gateway's headers stand in for a token only where they are trusted, and only on these routes", async () => {
  const token = 'a-token-of-twenty-characters';
  const options = { env: { MILLRACE_ADMIN_TOKEN: token } };
  const trusting = await setUp(undefined, { options });
  expect((await trusting.run()).status).toBe(200);
  expect((await trusting.server.call('GET', '/v1/jobs', undefined, as('u1'))).status).toBe(401);
  const wary = await setUp(undefined, { settings: {}, options });
  expect((await wary.run()).status).toBe(401);
  const headers = { ...as('u1'), authorization: `Bearer ${token}` };
  await wary.run({}, headers);
  expect((await wary.search({}, headers)).jobs).toMatchObject([{ metadata: { userID: 'admin', orgID: 'default' } }]);
});

test('a call that names nobody reaches no job, unless such calls are trusted', async () => {
  for (const [settings, status] of [
    [{}, 400],
    [{ trustUnnamed: true }, 200],
  ]) {
    const { run, post, job, server } = await setUp(undefined, { settings: { trustGateway: true, ...settings } });
    const { jobID } = (await run()).body;
    for (const headers of [{}, { 'x-user-id': '', 'x-roles': 'SUPERADMIN' }]) {
      const marked = await post('setGranularity', { jobID, granularity: ['parallelDocumentUpload'] }, headers);
      const listed = await server.call('GET', `${base}/v1/active-docs`, undefined, headers);
      expect([marked.status, listed.status]).toEqual([status, status]);
    }
    expect((await job(jobID)).granularity !== undefined).toBe(status === 200);
  }
});
