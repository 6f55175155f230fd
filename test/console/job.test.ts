import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startServer } from '../support/serve.js';
import { reply, startStub } from '../support/stub.js';
import { button, card, confirm, describeInBrowser, downloaded, eventually, link, textOf, visit } from './browser.js';

const copy = { steps: [{ id: 'copy', set: '${doc.text}', into: 'copy' }] };

describeInBrowser("a job's page", () => {
  test('shows attempts, children, calls, changes and who wrote a field, and reruns from a step', async () => {
    const stub = await startStub((_, { calls }) => ({ english: calls.length === 1 ? '' : `wheel ${calls.length}` }));
    const server = await startServer();
    await server.register('words', {
      steps: [
        {
          id: 'letters',
          forEach: { in: '${[...doc.text]}', steps: [{ id: 'letter', set: '${item}' }] },
          into: 'letters',
        },
        {
          id: 'translate',
          http: { url: stub.url, body: { german: '${doc.text}' } },
          ...{ pick: '${result.english}', expect: '${output.length > 0}', retry: { delay: '1ms' }, into: 'text' },
        },
      ],
    });
    const { id } = await server.submit('words', { text: 'Rad' }, '?wait=60s');
    const page = await visit(server, `jobs/${id}`);
    const timeline = card(page, 'Timeline');
    await textOf(timeline).toMatch(/letters completed .* translate failed .* translate attempt 2 completed/);
    await textOf(card(page, 'Request')).toContain('german: Rad');
    await textOf(card(page, 'Reply')).toContain('english: wheel 2');

    await timeline.getByRole('link', { name: /^letters/ }).click();
    await link(page, 'Document after').click();
    await textOf(card(page, 'Step letters')).toMatch(/text: Rad .*letters: 3 items/);
    await link(card(page, 'Document'), 'by translate').click();
    await textOf(page.locator('del')).toBe('Rad');
    await textOf(page.locator('ins')).toBe('wheel 2');

    await confirm(page, 'Rerun from here');
    await textOf(card(page, 'Document')).toContain('text: wheel 3');
    await textOf(timeline).toContain('superseded');

    expect(await timeline.locator('.children .row').count()).toBe(0);
    await button(page, 'Children of letters').click();
    await link(page, 'List 3 jobs').waitFor();
    await timeline.locator('.children .row').nth(1).click();
    await textOf(page.locator('main')).toMatch(/Parent .* Item 1 .* letter #1 completed/);
  });

  test('says why a job waits, and pauses, cancels, retries and approves it', async () => {
    const server = await startServer();
    await server.register('gate', { steps: [{ id: 'ask', wait: { signal: 'go' }, into: 'answer' }] });
    const { id } = await server.submit('gate', { text: 'Can I get a refund?' });
    const page = await visit(server, `jobs/${id}`);
    const main = textOf(page.locator('main'));
    await main.toContain('Waiting for a signal at ask');
    await button(page, 'Pause').click();
    await main.toContain('Waiting for someone to resume it');
    await confirm(page, 'Cancel');
    await textOf(page.locator('.heading .status')).toBe('cancelled');
    await button(page, 'Retry').click();

    await button(page, 'Approve').click();
    const dialog = page.getByRole('dialog');
    await textOf(dialog).toContain('Can I get a refund?');
    await dialog.getByRole('textbox').fill('{"by": ');
    await button(dialog, 'Approve').click();
    await textOf(dialog.locator('.banner')).toContain('JSON');
    await dialog.getByRole('textbox').fill('{"by": 9007199254740993}');
    await button(dialog, 'Approve').click();
    await textOf(page.locator('.heading .status')).toBe('completed');
    expect((await server.call('GET', `/v1/jobs/${id}`)).text).toContain('"answer":{"by":9007199254740993}');
  });

  test('retries a failed job, whose cause it shows', async () => {
    const stub = await startStub((_, { calls }) => (calls.length === 1 ? reply(422, 'page 3 is encrypted') : {}));
    const server = await startServer();
    await server.register('scan', { steps: [{ id: 'ocr', http: { url: stub.url } }] });
    const page = await visit(server, `jobs/${(await server.submit('scan', {}, '?wait=60s')).id}`);
    await textOf(page.locator('.banner')).toMatch(/Failed at ocr http.422 .*page 3 is encrypted/);
    await button(page, 'Retry').click();
    await textOf(page.locator('.heading .status')).toBe('completed');
  });

  test('keeps text as text and digits as they are, and runs no uploaded file', async () => {
    const server = await startServer();
    await server.register('copy', copy);
    const upload = (name, type, bytes) => server.ok('POST', `/v1/blobs?name=${name}`, bytes, { 'content-type': type });
    const markup = '<b id="live">bold</b><script>document.title = "ran"</script>';
    const svg = `<svg xmlns="http://www.w3.org/2000/svg">${markup}</svg>`;
    const [manual] = readdirSync('examples/pdfs/manuals').filter((name) => name.endsWith('.pdf'));
    const files = [
      await upload('page.html', 'text/html', markup),
      await upload('drawing.svg', 'image/svg+xml', svg),
      await upload('picture.png', 'image/png', readFileSync('docs/console.png')),
      await upload('manual.pdf', 'application/pdf', readFileSync(`examples/pdfs/manuals/${manual}`)),
    ];
    const input = `{"text": ${JSON.stringify(markup)}, "n": 123456789012345678901, "price": 1.10, "__proto__": 7, "files": ${JSON.stringify(files)}}`;
    const { id } = await server.submit('copy', input, `?wait=60s&label=${encodeURIComponent(`note:${markup}`)}`);
    const page = await visit(server, `jobs/${id}`);
    const document = card(page, 'Document');
    await textOf(document).toContain(`text: ${markup} n: 123456789012345678901 price: 1.10 __proto__: 7`);
    expect((await downloaded(page, button(document, 'Download'))).text).toContain('"n": 123456789012345678901');

    const dialog = page.getByRole('dialog');
    const previews = [
      () => textOf(dialog.locator('pre')).toBe(markup),
      () => textOf(dialog.locator('pre')).toBe(svg),
      () => eventually(() => dialog.getByRole('img').evaluate((image) => image.naturalWidth)).toBeGreaterThan(100),
      () => eventually(() => dialog.locator('iframe').getAttribute('src')).toMatch(/^blob:/),
    ];
    for (const [index, check] of previews.entries()) {
      await button(document, 'Preview').nth(index).click();
      await check();
      expect(await page.locator('#live').count()).toBe(0);
      await button(dialog, 'Close').click();
    }
    expect(await downloaded(page, button(document, 'Download file').first())).toEqual({
      name: 'page.html',
      text: markup,
    });
    expect(await page.title()).toMatch(/^Job /);
  });

  test('draws little of a 5 MB document, and gives all of it as a download', async () => {
    const server = await startServer();
    await server.register('copy', copy);
    const input = { text: 'wheel '.repeat(700_000), numbers: Array.from({ length: 150_000 }, (_, index) => index) };
    const page = await visit(server, `jobs/${(await server.submit('copy', input, '?wait=60s&tasks=0')).id}`);
    const document = card(page, 'Document');
    await document.getByRole('button', { name: 'numbers' }).click();
    await textOf(document).toMatch(/4,200,000 characters.* 49: 49 Show more \(149,950 left\)/);
    expect((await page.locator('main').innerText()).length).toBeLessThan(5000);
    expect((await downloaded(page, button(document, 'Download text').first())).text === input.text).toBe(true);
  });

  test('pages through a long history', async () => {
    const server = await startServer();
    const loop = { steps: [{ id: 'turn', set: '${index}' }], until: '${steps.turn === 249}', max: 300 };
    await server.register('spin', { steps: [{ id: 'spin', loop }] });
    const page = await visit(server, `jobs/${(await server.submit('spin', {}, '?wait=60s')).id}`);
    await link(page, 'Later').click();
    await textOf(card(page, 'Timeline')).toMatch(/turn #249 completed .*201 to 251 of 251/);
  });
});
