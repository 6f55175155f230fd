import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toCell } from '../../src/formats/output/cell.js';
import { openOutput } from '../../src/formats/write.js';
import { parse } from '../../src/value/parse.js';
import { fc } from '../support/fuzz.js';
import { read, scratchFolder } from './files.js';

async function written(fill, name = 'out.csv') {
  const path = join(scratchFolder(), name);
  const writer = await openOutput(path, { tag: 'abc' });
  fill(writer);
  await writer.finish();
  return readFileSync(path, 'utf8');
}

test('has a column for every key, and keeps failed rows in place', async () => {
  const text = await written((writer) => {
    writer.write(parse('{"id":9007199254740993,"nested":{"p":[1.10]},"none":null}'));
    writer.writeFailed({ id: '2' }, 'translate: 500');
    writer.write(parse('{"__proto__":true,"id":-3}'));
    writer.write('text');
  });
  expect(text.split('\n')).toEqual([
    'id,nested,none,__proto__,value,error',
    '9007199254740993,"{""p"":[1.10]}",,,,',
    '2,,,,,translate: 500',
    '-3,,,true,,',
    ',,,,text,',
    '',
  ]);
});

test("keeps a document's own error apart from the run's", async () => {
  const text = await written((writer) => writer.writeFailed({ error: 'own', 'doc.error': 'also' }, 'ours'));
  expect(text).toBe('doc.error,doc.error_,error\nown,also,ours\n');
});

test.each(['=1+1', '+A1', '-2+3', '@SUM(A1)', '\tx', '\rx', ' =1', '＝1', '＋a', '－a', '＠a'])(
  'defuses %j',
  (text) => {
    expect(toCell(text)).toBe(`'${text}`);
  },
);

test.each(['-5', '+1.5', '-1e-3', '-.5', '-1,5', 'a=b', '😀'])('leaves %j alone', (text) => {
  expect(toCell(text)).toBe(text);
});

test('defuses headers and errors too, and spells out a lone surrogate', async () => {
  const text = await written((writer) => writer.writeFailed({ '=a': '😀\ud800' }, '=b'));
  expect(text).toBe("'=a,error\n😀\\ud800,'=b\n");
});

test.each(['out.csv', 'out.tsv'])('%s reads back with every row and cell', async (name) => {
  const cell = fc.string({ unit: fc.constantFrom(...'aé1",;|\t \r\n\0') }).filter((text) => toCell(text) === text);
  const keys = fc.uniqueArray(fc.constantFrom('a', '2020', 'b c', 'd,e', 'f;g', 'h|i', 'j\tk', 'l"m'), {
    minLength: 1,
  });
  const tables = keys.chain((keys) => fc.array(fc.record(Object.fromEntries(keys.map((key) => [key, cell])))));
  await fc.assert(
    fc.asyncProperty(tables, async (documents) => {
      const text = await written((writer) => documents.map((document) => writer.write(document)), name);
      expect(await read(name, text)).toEqual(documents.map((document) => ({ ...document, error: '' })));
    }),
  );
});
