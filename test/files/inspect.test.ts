import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { failedWith } from '../http/helpers.js';
import { onFiles, pdfOf, runSteps, sha256, zipOf } from './helpers.js';

const inspect = (files, settings = {}) => onFiles({ inspect: { file: '${doc.file}', ...settings } }, files);
const csv = 'id,text\n1,"two\nlines"\n2,é\n';

test('a table has its true count, however it was saved', async () => {
  const found = await inspect({
    'plain.csv': csv,
    'windows.csv': `\ufeff${csv.replaceAll(',', ';').replace(/(?<!two)\n/g, '\r\n')}\r\n`,
    'wide.tsv': Buffer.from(`\ufeff${csv.replaceAll(',', '\t')}`, 'utf16le'),
    'packed.csv.gz': gzipSync(csv),
    nameless: csv,
  });
  const sample = [
    { id: '1', text: 'two\nlines' },
    { id: '2', text: 'é' },
  ];
  const records = { recordCount: 2, invalidCount: 0, columns: ['id', 'text'], sample };
  for (const each of Object.values(found)) expect(each).toMatchObject(records);
  expect(found['plain.csv']).toEqual({
    ...{ mediaType: 'text/csv', size: Buffer.byteLength(csv), sha256: sha256(csv), name: 'plain.csv' },
    ...{ head: csv, format: 'csv', ...records },
  });
});

test('no header is refused', async () => {
  const files = {
    'iris.data': '5.1,3.5,a\n5.1,3.5,a\n4.9,3.0,b\n',
    'only.csv': 'b,a\n',
    'twice.csv': 'a,a\n1,2\n',
    'empty.csv': '',
  };
  expect(await inspect(files)).toMatchObject({
    'iris.data': { recordCount: 3, columns: ['column1', 'column2', 'column3'] },
    'only.csv': { recordCount: 0, columns: ['b', 'a'] },
    'twice.csv': { sample: [{ a: '1', a2: '2' }] },
    'empty.csv': { size: 0, recordCount: 0, columns: [], sample: [] },
  });
});

test('JSON records are counted to the end, and their keys gathered', async () => {
  const lines = `${'{"id":1}\n'.repeat(30_000)}{broken\n{"late":true}\n`;
  const found = await inspect(
    { 'a.jsonl': lines, 'a.json': '[\n {"a": 9007199254740993},\n {"b": 2}\n]' },
    { sample: 1 },
  );
  expect(found).toMatchObject({
    'a.jsonl': { format: 'jsonl', recordCount: 30_002, invalidCount: 1, columns: ['id', 'late'], sample: [{ id: 1 }] },
    'a.json': { format: 'json', recordCount: 2, columns: ['a', 'b'], sample: [{ a: 9007199254740993n }] },
  });
});

test('other files have a type, and archives their entries', async () => {
  const prose = 'Well, it rains.\nYes, it does.\nOh, dear.\n';
  const found = await inspect({
    report: pdfOf('a'),
    prose,
    page: '<!DOCTYPE html><p>a',
    'a.zip': zipOf({ 'a.csv': csv, 'b/': '', 'b/c': 'c' }),
  });
  expect(found).toMatchObject({
    report: { mediaType: 'application/pdf' },
    prose: { mediaType: 'text/plain', head: prose },
    page: { mediaType: 'text/html' },
    'a.zip': {
      entryCount: 2,
      entries: [
        { name: 'a.csv', size: Buffer.byteLength(csv) },
        { name: 'b/c', size: 1 },
      ],
    },
  });
  for (const each of Object.values(found)) expect(each).not.toHaveProperty('recordCount');
});

test('damage is reported in place of a count', async () => {
  const found = await inspect({
    'cut.json': '[{"a":1},\n{"a":',
    'open.csv': 'a,b\n1,"x\n',
    'cut.csv.gz': gzipSync(csv).subarray(0, 25),
  });
  for (const each of Object.values(found)) {
    expect(each.problem).toMatch(/line 2|damaged/);
    expect(each).not.toHaveProperty('recordCount');
  }
});

test('unpacking is bounded, and only blobs are read', async () => {
  const found = await inspect({ 'a.csv.gz': gzipSync('a,b\n'.repeat(1e6)) }, { maxUnpackedSize: '1MB' });
  expect(found['a.csv.gz']).toMatchObject(failedWith('limit.unpackedSize'));
  const documents = [{ file: 'a.csv' }, { file: { $blob: '../millrace.db' } }];
  const { results } = await runSteps({ inspect: { file: '${doc.file}' } }, { documents });
  expect(results).toMatchObject([failedWith('expression'), failedWith('blob')]);
});
