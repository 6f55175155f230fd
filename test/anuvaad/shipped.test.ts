import { expect, test } from 'vitest';
import { until } from '../brokers/support.js';
import { describeWith } from '../support/servers.js';
import { as, base, model, pdf, startEdge } from './support.js';

const two = { WF: ['FILE-CONVERTER', 'BLOCK-MERGER'] };
const containing = (...texts) => texts.map((text) => expect.stringContaining(text));

describeWith('kafka', 'the shipped dialect', (address) => {
  test('takes a job through its tools, and each step once, whatever else arrives', async () => {
    const edge = await startEdge(address, { WF: ['FILE-CONVERTER', 'TOKENISER', 'TRANSLATOR'] });
    const file = { ...pdf, model, context: 'LAW' };
    const { body: started } = await edge.post('async/initiate', { workflowCode: 'WF', files: [file], jobName: 'a' });
    const { jobID, metadata } = started;
    expect(jobID).toMatch(/^A_T-[A-Za-z]{5}-\d{13}$/);
    expect(started).toMatchObject({
      status: 'STARTED',
      state: 'INITIATED',
      active: true,
      input: { jobID, jobName: 'a' },
    });
    expect(metadata).toMatchObject({ userID: 'u1', orgID: 'org', roles: 'TRANSLATOR', sessionID: 'session' });
    expect(await edge.request(jobID, 0)).toEqual({
      ...{ jobID, workflowCode: 'WF', stepOrder: 0, tool: 'FILE-CONVERTER', input: { files: [file] } },
      metadata: { ...metadata, module: 'FILE-CONVERTER' },
    });
    const active = await edge.server.ok('GET', `${base}/v1/active-docs`, undefined, as('u2'));
    expect(active).toMatchObject({ code: '200', count: 1, data: [{ jobID, task: 'translation', userID: 'u1' }] });
    expect((await edge.server.ok('GET', `${base}/v1/active-docs`, undefined, as('u2', 'other'))).count).toBe(0);

    const first = await edge.answer(jobID, 0, { workflowCode: 'OTHER', metadata: { userID: 'other' } });
    expect((await edge.request(jobID, 1)).metadata.userID).toBe('u1');
    const wrong = [first, { ...first, stepOrder: 1 }, { ...first, jobID: 'nobody' }, '{"jobID', '[]', {}];
    await edge.send('FILE-CONVERTER.out', ...wrong);
    await edge.send('TOKENISER.out', { jobID });
    expect(await edge.strays(7)).toEqual(
      expect.arrayContaining(
        containing('for step 0', 'answered on', 'no job nobody', 'not JSON', 'a list', 'no jobID', 'neither'),
      ),
    );
    const second = await edge.answer(jobID, 1, { taskID: 'T-0' });
    const files = [{ path: '1.json', type: 'json', locale: 'en', model, context: 'LAW' }];
    expect((await edge.request(jobID, 2)).input).toEqual({ files });
    const third = await edge.answer(jobID, 2, { state: 'TRANSLATED', input: null });
    const job = await edge.when(jobID, { status: 'COMPLETED', state: 'TRANSLATED', output: third.output });
    expect(job.taskDetails).toEqual([first, second, third].map((reply) => ({ ...reply, metadata })));
    expect(job.granularity).toEqual({ currentStatus: 'auto_translation_completed' });
    expect(edge.requests(jobID)).toHaveLength(3);
    const { jobs } = await edge.server.ok('GET', '/v1/jobs?pipeline=WF');
    expect(jobs).toMatchObject([{ externalId: jobID, status: 'completed' }]);
    expect((await edge.server.job(jobs[0].id)).tasks).toHaveLength(3);
  });

  test('fails a job for each way that a worker can say so, and never takes one for a success', async () => {
    const edge = await startEdge(address, two);
    const error = (jobID) => ({
      errorID: jobID,
      code: 400,
      message: 'torn',
      errorType: 'wf-error',
      status: 'FAILED',
      jobID,
    });
    const ids = await Promise.all(Array.from({ length: 7 }, () => edge.start('WF')));
    await Promise.all(ids.map((id) => edge.request(id, 0)));
    await edge.send('errors', error(ids[0]), error(undefined));
    await edge.send('FILE-CONVERTER.out', error(ids[1]));
    await edge.answer(ids[2], 0, { status: 'FAILED', output: null, error: error(ids[2]) });
    await edge.answer(ids[3], 0, { status: 'FAIL' });
    await edge.answer(ids[4], 0, { output: [{ inputFile: 'b.pdf', outputFile: 'FAILED' }] });
    await edge.answer(ids[5], 0, { output: [{ outputFile: 'x' }] });
    await edge.answer(ids[6], 0, { output: undefined });
    const jobs = await Promise.all(ids.map((id) => edge.when(id, { status: 'FAILED' })));
    expect(jobs.slice(0, 3).map((job) => job.error)).toEqual(ids.slice(0, 3).map(error));
    expect(jobs.map(({ taskDetails }) => taskDetails.length)).toEqual([0, 0, 1, 1, 1, 1, 1]);
    expect(jobs[4].error).toMatchObject({ code: 'ERROR_FROM_TOOL', message: expect.stringContaining('b.pdf') });
    expect(jobs[5].error).toMatchObject({ code: 'INCOMPATIBLE_TOOL_SEQUENCE', jobID: ids[5], errorType: 'wf-error' });
    expect(await edge.strays(1)).toEqual(['it has no jobID']);

    const late = await edge.start('WF');
    await edge.answer(late, 0);
    await edge.request(late, 1);
    await edge.send('errors', { ...error(late), taskID: 'T-0' });
    expect((await edge.strays(2))[1]).toContain('has finished');
    await edge.answer(late, 1);
    expect((await edge.when(late, { status: 'COMPLETED' })).granularity).toEqual({});
  });

  test('asks again by policy, counts an error once, and never asks a tool that drops repeats', async () => {
    const overrides = { '*': { attempts: 2, delay: '1ms' }, SLOW: { timeout: '50ms' } };
    const edge = await startEdge(address, { WF: ['FILE-CONVERTER', 'TOKENISER'], SLOW: ['SLOW'] }, { overrides });
    const [jobID, slow] = [await edge.start('WF'), await edge.start('SLOW')];
    await edge.request(jobID, 0);
    await edge.send('errors', { jobID, errorID: 'e1' });
    await until(() => expect(edge.requests(jobID)).toHaveLength(2));
    await edge.send('errors', { jobID, errorID: 'e1', timeStamp: 2 });
    expect(await edge.strays(1)).toEqual(['it was heard before']);
    await edge.answer(jobID, 0);
    await edge.request(jobID, 1);
    await edge.send('errors', { jobID, errorID: 'e2' });
    await edge.when(jobID, { status: 'FAILED', error: { errorID: 'e2' } });
    await edge.when(slow, { status: 'FAILED', error: { message: expect.stringContaining('timed out') } });
    await until(() => expect([edge.requests(jobID).length, edge.requests(slow).length]).toEqual([3, 2]));
  });

  test('fails a job at its deadline', async () => {
    const edge = await startEdge(address, two, { deadline: '200ms' });
    await edge.when(await edge.start('WF'), { status: 'FAILED', error: { code: 'ORPHAN_JOB' } });
  });

  test('interrupts within an organisation, for good', async () => {
    const edge = await startEdge(address, two);
    const jobID = await edge.start('WF');
    const interrupt = async (headers) =>
      (await edge.post('interrupt', { jobIDs: [jobID, 'x'] }, headers)).body.response;
    const messages = (...texts) => containing(...texts).map((message) => ({ message }));
    await edge.request(jobID, 0);
    expect(await interrupt(as('u9', 'other'))).toMatchObject(messages('no job', 'no job'));
    expect(await interrupt(as('u2'))).toMatchObject(messages('successfully', 'no job'));
    expect(await interrupt()).toMatchObject(messages('either completed', 'no job'));
    expect(await edge.post('interrupt', {})).toMatchObject({ status: 400, body: { response: [] } });
    await edge.answer(jobID, 0);
    await edge.strays(1);
    const job = await edge.when(jobID, { status: 'INTERRUPTED', taskDetails: [] });
    expect(`${job.endTime}`).toHaveLength(13);
  });

  test('finishes a job by the workflow that it began with, and leaves native jobs alone', async () => {
    const edge = await startEdge(address, two);
    const jobID = await edge.start('WF');
    await edge.server.register('native', { steps: [{ id: 'work', worker: { queue: 'q' } }] });
    const native = await edge.server.submit('native');
    await edge.request(jobID, 0);
    await edge.server.kill();
    edge.server.project.write('workflows.yml', edge.fileOf({ WF: ['FILE-CONVERTER'] }));
    await edge.answer(jobID, 0);
    await edge.server.start();
    await edge.answer(jobID, 1);
    expect((await edge.when(jobID, { status: 'COMPLETED' })).taskDetails).toHaveLength(2);
    await edge.send('FILE-CONVERTER.out', { jobID: native.id, status: 'SUCCESS', output: [] });
    expect(await edge.strays(1)).toEqual(containing('there is no job'));
    const { id } = await edge.server.submit('WF', { files: [pdf] });
    await edge.answer(id, 0);
    expect((await edge.server.ended(id)).status).toBe('completed');
  });
});
