import { expect, test } from 'vitest';
import { until } from '../brokers/support.js';
import { describeWith } from '../support/servers.js';
import { as, base, startEdge } from './support.js';

const pair = (name) => ({
  source: { name: `${name}.en`, type: 'TEXT', locale: 'en' },
  target: { name: `${name}.hi`, type: 'PDF', locale: 'hi' },
});
const request = { workflowCode: 'WF', input: pair('a'), userDetails: { id: 'u1', name: 'U', email: 'u@example.com' } };
const update = (jobID, taskID, state, more = {}) => ({
  ...{ jobID, taskID, status: 'SUCCESS', state, output: pair(taskID), taskStartTime: 1, taskEndTime: 2, ...more },
});

describeWith('kafka', 'the early contract', (address) => {
  async function setUp(count) {
    const edge = await startEdge(address, { WF: ['TRANSFORMER', 'EXTRACTOR', 'MATCHER'] });
    await edge.send('initiate', ...Array(count).fill(request));
    await until(async () => expect((await edge.search()).count).toBe(count));
    const ids = (await edge.search()).jobs.map(({ jobID }) => jobID);
    await Promise.all(ids.map((id) => edge.request(id, 0)));
    return { edge, ids };
  }

  test("forwards each tool's output to the next, and makes one task of an update and a reply", async () => {
    const { edge, ids } = await setUp(2);
    const [jobID, other] = ids;
    const files = [
      { path: 'a.en', type: 'txt', locale: 'en' },
      { path: 'a.hi', type: 'pdf', locale: 'hi' },
    ];
    expect(await edge.request(jobID, 0)).toMatchObject({ input: { ...pair('a'), files }, metadata: { userID: 'u1' } });
    const first = update(jobID, 't1', 'TRANSFORMED');
    await edge.send('status', first);
    await edge.when(jobID, { status: 'INPROGRESS', state: 'TRANSFORMED', taskDetails: [first] });
    expect(edge.requests(jobID)).toHaveLength(1);
    await edge.send('TRANSFORMER.out', first, first);
    const forwarded = await edge.request(jobID, 1);
    expect([forwarded.input, forwarded.output]).toEqual([pair('t1'), pair('t1')]);

    const second = update(jobID, 't2', 'PARAGRAPH-EXTRACTED');
    await edge.send('EXTRACTOR.out', second);
    await edge.request(jobID, 2);
    const third = update(jobID, 't3', 'PROCESSED', { status: 'COMPLETE' });
    await edge.send('status', second, first, { ...third, output: undefined });
    await edge.when(jobID, { status: 'COMPLETED' });
    await edge.send('MATCHER.out', third);
    const job = await edge.when(jobID, { state: 'PROCESSED', output: pair('t3'), taskDetails: [first, second, third] });
    expect(
      job.history.map(
        ({ status, update: told, reply }) => status ?? (told ? `update ${told.taskID}` : `reply ${reply.taskID}`),
      ),
    ).toEqual([
      ...['STARTED', 'INPROGRESS', 'update t1', 'reply t1', 'reply t2', 'update t2', 'update t3'],
      ...['COMPLETED', 'reply t3'],
    ]);
    await edge.strays(2);

    await edge.send('status', update(other, 't9', 'PROCESSED'));
    await edge.when(other, { status: 'COMPLETED', output: pair('t9'), taskDetails: [{ taskID: 't9' }] });
    expect(edge.requests(other)).toHaveLength(1);
  });

  test('fails a job at a FAIL update, unless its task has finished', async () => {
    const { edge, ids } = await setUp(1);
    const [jobID] = ids;
    await edge.send('TRANSFORMER.out', update(jobID, 't1', 'TRANSFORMED'));
    await edge.request(jobID, 1);
    const error = {
      errorID: 'e',
      jobID,
      taskID: 't2',
      state: 'TRANSFORMED',
      httpCode: '500',
      errorMsg: 'ValueError',
      cause: 'Empty',
      timeStamp: 3,
    };
    const failure = { status: 'FAIL', output: undefined };
    await edge.send('status', update(jobID, 't1', 'TRANSFORMED', failure));
    await until(async () => expect((await edge.job(jobID)).history).toHaveLength(4));
    await edge.send('status', update(jobID, 't2', 'TRANSFORMED', { ...failure, error }));
    const job = await edge.when(jobID, { status: 'FAILED', taskDetails: [{ status: 'SUCCESS' }, { status: 'FAIL' }] });
    expect(job.error).toEqual(error);
    expect(job.history.filter((entry) => entry.update)).toHaveLength(2);
  });

  test('interrupts by job and by task, but not by a task that two jobs own', async () => {
    const { edge, ids } = await setUp(4);
    await edge.send('status', update(ids[1], 'own', 'INGESTED'), update(ids[2], 'shared', 'INGESTED'));
    await edge.send('TRANSFORMER.out', update(ids[3], 'shared', 'INGESTED'));
    for (const id of ids.slice(1)) await edge.when(id, { state: 'INGESTED' });
    await edge.send('interrupt', { jobIDs: [ids[0], 'nobody'], taskIDs: ['own', 'shared'] });
    expect(await edge.strays(1)).toEqual(['task shared is ambiguous: 2 jobs own it; there is no job nobody']);
    const statuses = await Promise.all(ids.map(async (id) => (await edge.job(id)).status));
    expect(statuses).toEqual(['INTERRUPTED', 'INTERRUPTED', 'INPROGRESS', 'INPROGRESS']);
  });

  test('interrupts by a task however many its job has had', async () => {
    const { edge, ids } = await setUp(3);
    const many = Array.from({ length: 40 }, (_, n) => update(ids[0], `t${n}`, 'INGESTED'));
    await edge.send('status', ...many, update(ids[1], 't38', 'INGESTED'));
    await until(async () => expect((await edge.job(ids[0])).taskDetails).toHaveLength(40));
    await edge.when(ids[1], { state: 'INGESTED' });
    await edge.send('interrupt', { taskIDs: ['t38'] });
    expect(await edge.strays(1)).toEqual(['task t38 is ambiguous: 2 jobs own it']);
    await edge.send('interrupt', { taskIDs: ['t0', 't39'] });
    await edge.when(ids[0], { status: 'INTERRUPTED' });
    await edge.strays(1);
    expect((await edge.search({ statuses: ['INPROGRESS'] })).count).toBe(2);
  });

  test("spends one attempt on a task's failure, though its update and its reply both tell of it", async () => {
    const edge = await startEdge(
      address,
      { WF: ['TRANSFORMER'] },
      { overrides: { '*': { attempts: 2, delay: '1ms' } } },
    );
    const jobID = await edge.start('WF');
    await edge.request(jobID, 0);
    const failure = update(jobID, 't1', 'INGESTED', { status: 'FAIL', output: undefined });
    await edge.send('status', failure);
    await until(() => expect(edge.requests(jobID)).toHaveLength(2));
    await edge.send('TRANSFORMER.out', failure);
    expect(await edge.strays(1)).toEqual(['it was heard before']);
    await edge.answer(jobID, 0);
    await edge.when(jobID, { status: 'COMPLETED' });
  });

  test("keeps a job that names no sender from an organisation's callers", async () => {
    const edge = await startEdge(address, { WF: ['TRANSFORMER'] });
    await edge.send('initiate', { ...request, userDetails: undefined });
    const count = async (headers) => (await edge.server.ok('GET', `${base}/v1/active-docs`, undefined, headers)).count;
    await until(async () => expect(await count(as('root', 'org', 'SUPERADMIN'))).toBe(1));
    expect(await count({ 'x-org-id': 'org' })).toBe(0);
  });

  test('leaves a failure for the sender of a request that it rejects, and reads on', async () => {
    const edge = await startEdge(address, { WF: ['FILE-CONVERTER'] });
    const bad = [{ ...request, workflowCode: 'NONE' }, { ...request, input: {} }, 'torn'];
    await edge.send('initiate', ...bad, request);
    await edge.strays(3);
    await until(async () => expect((await edge.search({ statuses: ['FAILED'] })).count).toBe(2));
    const { jobs } = await edge.search({ workflowCodes: ['NONE'] });
    expect(jobs).toMatchObject([{ status: 'FAILED', error: { code: 'WORKFLOW_NOT_FOUND', httpCode: '400' } }]);
    await until(async () => expect((await edge.search({ statuses: ['INPROGRESS'] })).count).toBe(1));
    expect((await edge.search({ isReviewer: true }, as('u2', 'org', 'REVIEWER'))).count).toBe(0);
  });
});
