import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { InputError, readRecords } from '../../src/formats/read.js';
import { groupsOf, read, scratchFolder } from './files.js';

const documents = Array.from({ length: 20_000 }, (_, id) => ({ id, text: `𝄞é\u0a0a ${id}` }));
const lines = documents.map((document) => `${JSON.stringify(document)}\n`).join('');

test.each([
  ['gzip under a plain name', gzipSync(lines)],
  ['joined gzip files', Buffer.concat([gzipSync(lines.slice(0, 1)), gzipSync(lines.slice(1))])],
  ['UTF-16LE', Buffer.from(`\ufeff${lines}`, 'utf16le')],
  ['gzipped UTF-16BE', gzipSync(Buffer.from(`\ufeff${lines}`, 'utf16le').swap16())],
])('reads %s across many chunks', async (_, content) => {
  expect(await read('in.jsonl', content)).toEqual(documents);
});

test('reports progress that grows to the whole', async () => {
  const fractions = [];
  for await (const { fraction } of groupsOf('in.jsonl', lines)) fractions.push(fraction);
  expect(fractions[0]).toBeLessThan(0.5);
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
  expect(fractions.at(-1)).toBe(1);
});

test('reads the encoding that it is told', async () => {
  const western = Buffer.from('text\n\x80 \x93caf\xe9\x94\n', 'latin1');
  expect(await read('in.csv', western, { encoding: 'windows-1252' })).toEqual([{ text: '€ “café”' }]);
  // The second byte of this character is a backslash.
  const japanese = Buffer.from('[{"a":"\x95\x5c"}]', 'latin1');
  expect(await read('in.json', japanese, { encoding: 'shift_jis' })).toEqual([{ a: '表' }]);
  expect(await read('in.csv', '\ufefftext\né', { encoding: 'windows-1252' })).toEqual([{ text: 'é' }]);
  await expect(read('in.csv', western, { encoding: 'ansi' })).rejects.toThrow(/--encoding "ansi" is unknown/);
});

test.each([
  ['truncated gzip', gzipSync(lines).subarray(0, -2000), /^in\.jsonl, line \d+: the gzip data is cut short/],
  ['only a gzip header', gzipSync(lines).subarray(0, 10), /the gzip data is cut short/],
  ['invalid UTF-16', Buffer.from('\ufeff{}\n{}\n\ud800{}\n', 'utf16le'), /line 3: the bytes are not valid utf-16le/],
  ['UTF-16 with no mark', Buffer.from('{"a":1}\n', 'utf16le'), /--encoding utf-16le/],
  ['a spreadsheet', 'PK\x03\x04\x14\0', /spreadsheet/],
  ['a PDF', '%PDF-1.7\n', /PDF/],
  ['other binary data', '\x7fELF\x02\x01\0\0', /binary/],
])('refuses %s', async (_, content, message) => {
  const error = await read('in.jsonl', content).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test('names a file that cannot be opened', async () => {
  const groups = readRecords({ path: join(scratchFolder(), 'gone'), name: 'gone.csv' }, { documentBytes: 100 });
  await expect(groups.next()).rejects.toThrow(/^gone\.csv: the file cannot be read/);
});
