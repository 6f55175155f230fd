import { readFile } from 'node:fs/promises';
import type { Browser } from 'playwright-core';
import { beforeAll, describe, expect, onTestFinished } from 'vitest';
import { launchChromium, noChromium } from '../../scripts/chromium.js';

const patienceMs = 40_000;
let browser: Browser;

export function describeInBrowser(title, define) {
  if (noChromium && process.env.CI === 'true') throw new Error(noChromium);
  if (noChromium) process.stderr.write(`SKIPPED: ${title}: ${noChromium}\n`);
  describe.skipIf(noChromium)(title, () => {
    beforeAll(async () => {
      browser = await launchChromium();
      return () => browser.close();
    });
    define();
  });
}

/** A tab for one test, which fails if the page throws, breaks its policy or asks another origin for anything. */
export async function visit({ url }, place = '', options = {}) {
  const page = await browser.newPage(options);
  const faults = [];
  page.setDefaultTimeout(patienceMs);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    'request',
    (request) => /^https?:/.test(request.url()) && !request.url().startsWith(url) && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/#/${place}`);
  return page;
}

export const card = (page, name) => page.getByRole('region', { name, exact: true });
export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const link = (within, name) => within.getByRole('link', { name, exact: true });
export const row = (within, text) => within.getByRole('row').filter({ hasText: text });

export const eventually = (read) => expect.poll(read, { timeout: patienceMs, interval: 100 });
/** What a user reads there, with each run of white space as one. */
export const textOf = (locator) => eventually(async () => (await locator.innerText()).replace(/\s+/g, ' ').trim());

/** Presses a button, and the one of the same name in the dialog that it opens. */
export async function confirm(page, name, within = page) {
  await button(within, name).click();
  await button(page.getByRole('dialog'), name).click();
}

export async function downloaded(page, control) {
  const [download] = await Promise.all([page.waitForEvent('download'), control.click()]);
  return { name: download.suggestedFilename(), text: await readFile(await download.path(), 'utf8') };
}
