import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openStore, scratchFolder } from './support.js';

/** Resolves once the opening has had to wait. */
function openBehind(folder, lock = {}) {
  return new Promise((resolve, reject) => {
    const opening = openStore(folder, { ...lock, onWait: (holder) => resolve({ holder, opening }) });
    opening.then(() => reject(new Error('it did not wait')), reject);
  });
}

test('a second opener waits, is told for whom, and goes on when the first closes', async () => {
  const folder = scratchFolder();
  const first = await openStore(folder, { purpose: 'run reviews' });
  const { holder, opening } = await openBehind(folder);
  expect(holder).toContain(`process ${process.pid} (run reviews, since`);
  await first.close();
  expect((await opening).secret).toBe(first.secret);
});

test('giving up the wait leaves the holder its lock', async () => {
  const folder = scratchFolder();
  await openStore(folder, { purpose: 'the first' });
  for (let round = 0; round < 2; round++) {
    const controller = new AbortController();
    const { holder, opening } = await openBehind(folder, { signal: controller.signal });
    expect(holder).toContain('the first');
    controller.abort();
    await expect(opening).rejects.toMatchObject({ name: 'AbortError' });
  }
});

test('the lock ends with a killed process', async () => {
  const folder = scratchFolder();
  const program = `globalThis.lock = require('better-sqlite3')(process.argv[1]).exec('BEGIN IMMEDIATE');
    console.log('locked');
    process.stdin.resume();`;
  const child = spawn(process.execPath, ['-e', program, join(folder, 'lock')]);
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  const { holder, opening } = await openBehind(folder);
  expect(holder).toBe('another process');
  child.kill('SIGKILL');
  expect((await opening).firstJobId).toBe(1);
});

test('a refused store releases the lock', async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'millrace.db'), 'some text\n'.repeat(100));
  await expect(openStore(folder)).rejects.toThrow('is damaged');
  rmSync(join(folder, 'millrace.db'));
  await expect(openBehind(folder)).rejects.toThrow('it did not wait');
});
