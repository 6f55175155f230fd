import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { endedBadly, startChild } from '../harness/children.js';
import { runMillrace, startMillrace } from '../harness/millrace.js';
import { atLeast, atMost, figure, usageFigures } from '../harness/report.js';
import { folderBytes, withScratch } from '../harness/scratch.js';

export const title = 'one download of 2 GB, against curl | tee | sha256sum; then killed halfway and resumed';

const fileServer = fileURLToPath(new URL('../stub/file-server.js', import.meta.url));

export async function run({ scaled }) {
  const size = scaled(2 * 1024 ** 3);
  const server = startChild(process.execPath, [fileServer, size], { stdio: ['ignore', 'pipe', 'pipe'] });
  const lines = createInterface({ input: server.process.stdout })[Symbol.asyncIterator]();
  const nextNumber = async () => Number((await lines.next()).value);
  const url = `http://127.0.0.1:${await nextNumber()}/file`;

  const plain = await withScratch((folder) => runCurl(url, folder));
  const whole = await withScratch((folder) => fetchAndVerify(settingsOf(url, folder), plain.hash));
  await withScratch(async (folder) => {
    const settings = settingsOf(url, folder);
    const doomed = startMillrace(settings);
    while (doomed.isRunning() && bytesIn(join(folder, 'data', 'blobs')) < size / 2) await sleep(2);
    await doomed.stop();
    await fetchAndVerify(settings, plain.hash);
  });
  await server.stop();
  const starts = [];
  for await (const line of lines) starts.push(Number(line));

  const speedOf = ({ seconds }) => size / 1e6 / seconds;
  return [
    figure('curl | tee | sha256sum', speedOf(plain), 'MB/s', { note: 'syncs nothing' }),
    figure('millrace', speedOf(whole), 'MB/s', { note: 'with start-up and sync' }),
    figure('share of that speed', (100 * plain.seconds) / whole.seconds, '%', { target: atLeast(70) }),
    ...usageFigures(whole, atMost(300)),
    figure('resumed at', (100 * starts.at(-1)) / size, '%', { target: atLeast(45), note: 'to the right hash' }),
  ];
}

function settingsOf(url, folder) {
  const input = join(folder, 'input.jsonl');
  writeFileSync(input, '{}\n');
  // An output that named the blob would have it copied as well.
  const pipeline = { steps: [{ id: 'get', fetch: { url } }], output: { hash: '${steps.get.$blob}' } };
  return { folder, input, pipeline };
}

async function runCurl(url, folder) {
  const startedAt = performance.now();
  const script = 'curl --silent --show-error --fail "$0" | tee file | sha256sum > hash';
  const ending = await startChild('bash', ['-o', 'pipefail', '-c', script, url], { cwd: folder }).ended;
  if (ending.status !== 0) throw endedBadly('curl', ending);
  return {
    seconds: (performance.now() - startedAt) / 1000,
    hash: readFileSync(join(folder, 'hash'), 'utf8').slice(0, 64),
  };
}

async function fetchAndVerify(settings, expected) {
  const result = await runMillrace(settings);
  const { hash } = JSON.parse(readFileSync(result.output, 'utf8'));
  const stored = createHash('sha256');
  for await (const chunk of createReadStream(join(result.data, 'blobs', hash))) stored.update(chunk);
  if (hash !== expected || stored.digest('hex') !== expected) throw new Error('the blob is not the file');
  return result;
}

/** The folder may not be there yet, and its files come and go. */
function bytesIn(folder) {
  try {
    return folderBytes(folder);
  } catch {
    return 0;
  }
}
