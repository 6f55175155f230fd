import { expect, test, vi } from 'vitest';
import { startGuarded } from '../server/tenants.js';
import { createProject, numbered } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { reply, startStub } from '../support/stub.js';
import { button, card, describeInBrowser, downloaded, eventually, link, row, textOf, visit } from './browser.js';

const hold = { steps: [{ id: 'ask', wait: { signal: 'go' } }] };

describeInBrowser('getting into the console', () => {
  test('asks for a token, keeps to its role and tenants, and asks again once it is revoked', async () => {
    const { server, as } = await startGuarded();
    const south = await as('admin', 'south');
    await south.ok('PUT', '/v1/pipelines/hold', hold);
    const file = await south.ok('POST', '/v1/blobs?name=note.txt', 'for the south');
    await south.ok('POST', '/v1/pipelines/hold/jobs?externalId=s-1', { file });
    const reader = await as('read', 'north', 'south');
    const page = await visit(server, 'jobs');
    const signIn = async (token) => {
      await page.getByLabel('Token').fill(token);
      await page.keyboard.press('Enter');
    };
    await signIn('mistyped');
    await textOf(page.getByRole('alert')).toBe('The token is not known here.');
    await signIn(reader.token);
    await textOf(page.locator('main')).toContain('No jobs yet');
    await page.getByLabel('Tenant').selectOption('south');
    await link(page, 's-1').click();
    expect(await button(page, 'Cancel').isDisabled()).toBe(true);
    expect(await button(page, 'Cancel').getAttribute('title')).toContain('the role submit');
    expect((await downloaded(page, button(page, 'Download file'))).text).toBe('for the south');
    await server.ok('DELETE', `/v1/tokens/${reader.id}`);
    await signIn(south.token);
    await button(page, 'Sign out').click();
    await page.getByLabel('Token').waitFor();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test('works by keyboard, in both themes, and says when the server is away', async () => {
    const server = await startServer();
    await server.register('hold', hold);
    const { id } = await server.submit('hold');
    const page = await visit(server, 'jobs/%nothing', { colorScheme: 'dark' });
    await textOf(page.locator('main')).toContain('There is no such job');
    const background = () => page.locator('html').evaluate((root) => getComputedStyle(root).backgroundColor);
    expect(await background()).toBe('rgb(17, 20, 24)');

    await page.keyboard.press('5');
    await button(page, 'Approve').waitFor();
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    const tabTo = (text) => eventually(() => page.keyboard.press('Tab').then(focused)).toBe(text);
    await tabTo('Approve');
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Escape');
    await eventually(focused).toBe('Approve');
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await tabTo('Approve');
    await page.keyboard.press('Enter');
    expect((await server.ended(id)).status).toBe('completed');

    await page.getByLabel('Theme').selectOption('Light');
    await page.reload();
    await eventually(background).toBe('rgb(245, 246, 248)');
    await link(page, 'Jobs').click();
    await card(page, '1 job').waitFor();
    await server.stop();
    await textOf(card(page, '1 job').getByRole('alert')).toContain('The server cannot be reached');
    await server.start();
    await eventually(() => page.getByRole('alert').count()).toBe(0);
  });

  test('millrace ui shows a run while it goes on, changes nothing, and lets it run again', async () => {
    const held = [];
    let mended = false;
    const stub = await startStub(({ body: { id }, response }) => {
      if (mended || id > 1) return {};
      return id === 0 ? reply(422) : void held.push(response);
    });
    const pipeline = { name: 'scan', steps: [{ id: 'ocr', http: { url: stub.url, body: { id: '${doc.id}' } } }] };
    const project = createProject({ 'pipeline.yaml': pipeline, 'docs.jsonl': numbered(5) });
    expect(await project.millrace(['ui'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--data') });
    const run = project.startRun();
    await vi.waitUntil(() => held.length, { timeout: 60_000 });
    const ui = project.start(['ui']);
    const url = await vi.waitUntil(() => /(http:\S+)\//.exec(ui.stdout)?.[1], { timeout: 60_000 });
    const page = await visit({ url });
    await textOf(page.locator('.strip')).toContain('run the same command again');
    await textOf(card(page, 'Throughput')).toContain('4 jobs ended');
    expect(await button(row(page, 'http.422'), 'Retry').isDisabled()).toBe(true);
    const refusal = await fetch(`${url}/v1/jobs/cancel?all=true`, { method: 'POST' });
    expect([refusal.status, (await refusal.json()).code]).toEqual([409, 'readOnly']);
    await link(page, 'scan').click();
    await textOf(page.getByRole('article', { name: 'ocr' })).toContain('1 now 3 done 1 failed');
    await link(page, '1 failed').click();
    await row(card(page, '1 job'), 'failed').getByRole('link').first().click();
    await textOf(card(page, 'Request')).toContain('id: 0');

    mended = true;
    held[0].end('{}');
    expect((await run.ended).code).toBe(1);
    expect((await project.run()).code).toBe(0);
    await textOf(page.locator('.heading .status')).toBe('completed');
    ui.child.kill('SIGINT');
    expect(await ui.ended).toMatchObject({ code: 0, stderr: '' });
  });
});
