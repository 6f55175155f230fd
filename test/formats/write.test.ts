import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { openOutput } from '../../src/formats/write.js';
import { read, scratchFolder } from './files.js';

const tag = 'abc';

async function writeAll(target, documents, options = {}) {
  const writer = await openOutput(target, { tag, ...options });
  for (const document of documents) if (!writer.write(document)) await writer.flush();
  await writer.finish();
}

test.each([
  ['out.jsonl', [{ a: 1 }, 'b'], '{"a":1}\n"b"\n'],
  ['out', [], ''],
  ['out.JSON', [{ a: 1 }, 'b'], '[\n{"a":1},\n"b"\n]\n'],
  ['out.json', [], '[]\n'],
  ['out.csv', [], 'error\n'],
  ['out.tsv', [{ a: 'x,y' }], 'a\terror\nx,y\t\n'],
])('writes %s, plain and gzipped, in a new folder', async (name, documents, text) => {
  const folder = join(scratchFolder(), 'new', 'folder');
  await writeAll(join(folder, name), documents);
  await writeAll(join(folder, `${name}.gz`), documents);
  expect(fs.readFileSync(join(folder, name), 'utf8')).toBe(text);
  expect(gunzipSync(fs.readFileSync(join(folder, `${name}.gz`))).toString()).toBe(text);
  expect(fs.readdirSync(folder).sort()).toEqual([name, `${name}.gz`]);
});

test.each(['out.jsonl', 'out.json.gz', 'out.csv', 'out.tsv.gz'])('%s of many buffers reads back', async (name) => {
  const path = join(scratchFolder(), name);
  const documents = Array.from({ length: 3000 }, (_, id) => ({ id: `${id}`, text: `é"\n${id}`.repeat(50), error: '' }));
  await writeAll(path, documents);
  expect(await read(name, fs.readFileSync(path))).toMatchObject(documents);
});

test('lets the format override the extension', async () => {
  const path = join(scratchFolder(), 'out.csv');
  await writeAll(path, [{ a: 1 }], { format: 'jsonl' });
  expect(fs.readFileSync(path, 'utf8')).toBe('{"a":1}\n');
});

describe.each(['out.jsonl', 'out.csv.gz'])('an earlier %s', (name) => {
  test('is untouched until the end, and by a discard', async () => {
    const folder = scratchFolder();
    const path = join(folder, name);
    fs.writeFileSync(path, 'earlier');
    fs.writeFileSync(join(folder, `.${name}.${tag}.partial`), 'left by a crash');
    const writer = await openOutput(path, { tag });
    writer.write({ a: 1 });
    await writer.flush();
    expect(fs.readFileSync(path, 'utf8')).toBe('earlier');
    await writer.discard();
    expect(fs.readFileSync(path, 'utf8')).toBe('earlier');
    expect(fs.readdirSync(folder)).toEqual([name]);
  });

  test('passes on its mode', async () => {
    const path = join(scratchFolder(), name);
    fs.writeFileSync(path, 'earlier');
    fs.chmodSync(path, 0o660);
    await writeAll(path, [{}]);
    expect(fs.statSync(path).mode & 0o777).toBe(0o660);
  });
});

test('follows a symbolic link, even to a file that is not there yet', async () => {
  const folder = scratchFolder();
  fs.symlinkSync('real/out', join(folder, 'link'));
  for (const document of [1, 2]) {
    await writeAll(join(folder, 'link'), [document]);
    expect(fs.readFileSync(join(folder, 'real/out'), 'utf8')).toBe(`${document}\n`);
  }
  expect(fs.lstatSync(join(folder, 'link')).isSymbolicLink()).toBe(true);
});

test('writes a named pipe directly', async () => {
  const path = join(scratchFolder(), 'pipe.csv');
  execFileSync('mkfifo', [path]);
  const [text] = await Promise.all([readFile(path, 'utf8'), writeAll(path, [{ a: 1 }])]);
  expect(text).toBe('a,error\n1,\n');
  expect(fs.statSync(path).isFIFO()).toBe(true);
});

test('refuses at the start what it could not finish', async () => {
  const folder = scratchFolder();
  fs.writeFileSync(join(folder, 'file'), '');
  await expect(openOutput(folder, { tag })).rejects.toThrow(`cannot write ${folder}: it is a folder`);
  await expect(openOutput(join(folder, 'new/'), { tag })).rejects.toThrow(/it is a folder/);
  await expect(openOutput(join(folder, 'file/out'), { tag })).rejects.toThrow(/part of the path is a file/);
});

test.skipIf(process.getuid() === 0)('refuses a read-only file', async () => {
  const path = join(scratchFolder(), 'out');
  fs.writeFileSync(path, '', { mode: 0o444 });
  await expect(openOutput(path, { tag })).rejects.toMatchObject({ code: 'EACCES' });
});

describe('a stream', () => {
  test('gets overlapping flushes in order, and stays open', async () => {
    let text = '';
    const stream = new Writable({
      write(chunk, _, done) {
        text += chunk;
        setImmediate(done);
      },
    });
    const writer = await openOutput(stream, { tag });
    const flushes = [1, 2, 3].map((id) => writer.write(id) && writer.flush());
    writer.writeFailed({ id: 4 }, 'ignored');
    await Promise.all([...flushes, writer.finish()]);
    expect(text).toBe('1\n2\n3\n');
    expect(stream.writableEnded).toBe(false);
  });

  test.each(['EPIPE', 'ENOSPC'])('that fails with %s fails every later flush', async (code) => {
    const stream = new Writable({ write: (_chunk, _encoding, done) => done(Object.assign(new Error(), { code })) });
    const writer = await openOutput(stream, { tag });
    writer.write({});
    await expect(writer.flush()).rejects.toMatchObject({ code });
    await expect(writer.finish()).rejects.toMatchObject({ code });
    await writer.discard();
  });
});
