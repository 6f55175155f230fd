import { expect, test } from 'vitest';
import { jsonLines, numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { reply, startStub } from '../support/stub.js';
import {
  button,
  card,
  confirm,
  describeInBrowser,
  downloaded,
  eventually,
  link,
  row,
  textOf,
  visit,
} from './browser.js';

const totalOf = (server, query) => eventually(async () => (await server.ok('GET', `/v1/jobs?${query}`)).total);

describeInBrowser("the console's pages", () => {
  test('the overview counts what ends, and says why a service is paused', async () => {
    const stub = await startStub(() => reply(429, {}, { 'retry-after': '3000' }));
    const server = await startServer();
    const page = await visit(server);
    await textOf(page.locator('main')).toContain('No pipelines yet');
    await server.register('sort', {
      steps: [{ id: 'odd', when: '${doc.id === 3}', stop: { status: 'failed', reason: 'odd' } }],
    });
    await server.ok('POST', '/v1/pipelines/sort/batches', jsonLines(numbered(4)));
    await server.register('ask', {
      services: { llm: { url: stub.url } },
      steps: [{ id: 'ask', http: { service: 'llm', path: '/' } }],
    });
    await server.submit('ask');
    await textOf(card(page, 'Throughput')).toContain('4 jobs ended');
    await textOf(card(page, 'Latency')).toMatch(/\d m?s median/);
    await textOf(card(page, 'Failures')).toContain('1 25% of jobs');
    await textOf(row(card(page, 'Jobs by pipeline'), 'sort')).toBe('sort v1 0 0 0 1 3');
    await textOf(row(page, 'llm')).toMatch(/paused It asked for a pause · until .*\d\d:\d\d/);
    await button(row(page, 'llm'), 'Pause').click();
    await textOf(row(page, 'llm')).toMatch(/Paused by an operator.*Resume/);
  });

  test("a pipeline's graph marks the bottleneck; it has versions, and takes a document", async () => {
    const stub = await startStub(({ path }) => (path === '/quick' ? {} : undefined));
    const server = await startServer();
    const call = (id, service) => ({ id, http: { service, path: `/${id}` } });
    const services = { one: { url: stub.url }, two: { url: `${stub.url}/two`, concurrency: 1 } };
    await server.register('scan', { steps: [{ id: 'draft', set: 1 }] });
    await server.register('scan', {
      services,
      steps: [call('quick', 'one'), { id: 'both', parallel: { left: [call('slow', 'two')] } }],
    });
    await server.ok('POST', '/v1/pipelines/scan/batches', jsonLines(numbered(8)));
    const page = await visit(server, 'pipelines');
    await link(page, 'scan').click();
    const step = (name) => page.getByRole('article', { name });
    await textOf(step('slow')).toContain('8 now 0 done Bottleneck: waiting for two: a free slot');
    await textOf(step('quick')).toMatch(/^quick one 8 done [\d.]+ m?s$/);
    await link(step('slow'), '8 now').click();
    await card(page, '8 jobs').waitFor();
    await page.goBack();

    await page.getByLabel('Version').selectOption('1');
    await step('draft').waitFor();
    await link(page, 'Source').click();
    await textOf(page.locator('pre')).toContain('"draft"');
    await page.getByRole('textbox', { name: 'Document' }).fill('[1]');
    await button(page, 'Submit').click();
    await textOf(page.getByRole('status')).toContain('a document is a JSON object');
    await page.getByRole('textbox', { name: 'Document' }).fill('{"n": 9007199254740993}');
    await button(page, 'Submit').click();
    await textOf(page.locator('main')).toMatch(/completed .*scan v1.*n: 9007199254740993/);
  });

  test('a search lives in the address, has pages, and is what a bulk cancel reaches', async () => {
    const server = await startServer();
    await server.register('hold', { steps: [{ id: 'ask', wait: { signal: 'approval' }, into: 'answer' }] });
    await server.ok('POST', '/v1/pipelines/hold/batches?label=shop:north', jsonLines(numbered(55)));
    const kept = await server.submit('hold', {}, '?label=shop:south&externalId=r-17');
    const page = await visit(server, 'jobs');
    await card(page, '56 jobs').waitFor();
    await page.getByLabel('Label').fill('shop:north');
    await page.keyboard.press('Enter');
    await card(page, '55 jobs').waitFor();
    expect(page.url()).toContain('label=shop%3Anorth');
    await page.reload();
    await link(page, 'Next page').click();
    await eventually(() => row(page, 'shop:north').count()).toBe(5);
    await confirm(page, 'Cancel all');
    await textOf(page.getByRole('status')).toBe('Cancelled 55 jobs.');
    await link(page, 'Running').click();
    await textOf(page.locator('main')).toContain('No job matches');
    await page.getByLabel('Id or external id').fill(kept.id);
    await page.keyboard.press('Enter');
    await textOf(page.locator('h1')).toBe('Job r-17');

    await link(page, 'hold').click();
    await textOf(row(card(page, 'Waiting now'), 'signal')).toBe('1 ask a signal');
    await link(page, 'Approvals').click();
    await confirm(page, 'Reject', row(page, 'r-17'));
    await textOf(page.locator('main')).toContain('No job awaits an answer');
    expect((await server.ended(kept.id)).document).toEqual({ answer: { approved: false } });
  });

  test('a batch shows its progress, retries one group of failures and gives its output', async () => {
    let mended = false;
    const stub = await startStub(({ body: { id } }) => (mended || id > 4 ? {} : reply(id < 3 ? 422 : 400)));
    const server = await startServer();
    await server.register('scan', { steps: [{ id: 'ocr', http: { url: stub.url, body: { id: '${doc.id}' } } }] });
    await server.submit('scan', { id: 0 }, '?wait=60s');
    await server.ok('POST', '/v1/pipelines/scan/batches', `${jsonLines(numbered(7))}{oops\n`);
    const page = await visit(server, 'batches');
    await textOf(row(page, 'Batch 1')).toContain('ended scan v1 7 of 7 5 1');
    await link(page, 'Batch 1').click();
    const failures = card(page, 'Failures by cause');
    await textOf(failures).toMatch(/3 ocr http.422 .* 2 ocr http.400/);
    await textOf(row(page, 'not valid JSON')).toMatch(/^8 /);
    mended = true;
    await button(row(failures, 'http.422'), 'Retry').click();
    await textOf(card(page, '7 of 7 ended')).toContain('Completed 5 Failed 2');
    await totalOf(server, 'status=failed').toBe(3);
    const { text } = await downloaded(page, button(page, 'Download output'));
    expect(text).toBe(jsonLines([0, 1, 2, 5, 6].map((id) => ({ id }))));
  });

  test("a webhook's dead letter is shown with its cause and body, and replayed", async () => {
    let mended = false;
    const stub = await startStub(() => (mended ? {} : reply(400, 'no such account')));
    const server = await startServer();
    await server.ok('POST', '/v1/webhooks', { url: stub.url, events: ['job.completed'], retryFor: '1ms' });
    await server.register('mark', { steps: [{ id: 'mark', set: 'seen', into: 'mark' }] });
    await server.submit('mark');
    const page = await visit(server, 'webhooks');
    await textOf(row(page, stub.url)).toMatch(/0 1$/);
    await link(page, '1').click();
    await textOf(row(page, 'job.completed')).toMatch(/dead .*no such account/);
    await button(page, 'job.completed').click();
    await textOf(page.getByRole('dialog')).toContain('type: job.completed');
    await page.keyboard.press('Escape');
    mended = true;
    await button(page, 'Replay 1 dead letter').click();
    await link(page, 'Delivered').click();
    await textOf(row(page, 'job.completed')).toMatch(/delivered .* 200/);
  });

  test('the catalog is searched by words and facets, and gives samples and files', async () => {
    const server = await startServer();
    const catalog = { title: '${doc.title}', category: '${doc.category}', file: '${doc.file}', sample: 'north,812' };
    await server.register('sets', { steps: [{ id: 'record', catalog }] });
    for (const [title, category] of [
      ['Rainfall by district', 'climate'],
      ['Beds by district', 'health'],
      ['River levels', 'climate'],
    ]) {
      const file = await server.ok('POST', '/v1/blobs?name=set.csv', `all of ${title}`);
      await server.submit('sets', { title, category, file }, '?wait=60s');
    }
    const page = await visit(server, 'catalog');
    await card(page, '3 records').waitFor();
    await page.keyboard.press('/');
    await page.keyboard.type('district\n');
    await card(page, '2 records').waitFor();
    await link(page, 'climate 1').click();
    await button(card(page, '1 record'), 'Rainfall by district').click();
    await textOf(page.locator('pre')).toBe('north,812');
    expect(await downloaded(page, button(page, 'Download'))).toEqual({
      name: 'set.csv',
      text: 'all of Rainfall by district',
    });
  });
});
