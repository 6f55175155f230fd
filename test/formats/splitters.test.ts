import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { expect, test } from 'vitest';
import { JsonValueSplitter } from '../../src/formats/input/json-values.js';
import { LineSplitter } from '../../src/formats/input/lines.js';
import { RowSplitter, splitCells } from '../../src/formats/input/rows.js';
import { fc } from '../support/fuzz.js';

const awkward = fc.string({ unit: fc.constantFrom(...'aé"\\,{}[] \r\n\0') });
const chunkSize = fc.integer({ min: 1, max: 9 });

function split(text, size, createSplitter) {
  const spans = [];
  const splitter = createSplitter(({ line, content }) => spans.push({ line, text: content.toString() }));
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) splitter.push(bytes.subarray(at, at + size));
  splitter.end();
  return spans;
}

test('an array splits into its elements wherever the chunks end', () => {
  const element = fc.oneof(awkward, fc.integer(), fc.dictionary(awkward, fc.array(awkward)), fc.jsonValue());
  fc.assert(
    fc.property(fc.array(element), fc.nat(2), chunkSize, (values, indent, size) => {
      const text = JSON.stringify(values, null, indent);
      const spans = split(text, size, (onSpan) => new JsonValueSplitter(Infinity, onSpan));
      expect(spans.map((span) => JSON.parse(span.text))).toEqual(JSON.parse(text));
    }),
  );
});

test('rows split as csv-parse reads them, on the same lines wherever the chunks end', () => {
  const dialect = { delimiter: ',', padded: false };
  const rows = fc.array(fc.tuple(awkward, fc.constant('x'), awkward));
  fc.assert(
    fc.property(rows, fc.constantFrom('\n', '\r\n', '\r'), chunkSize, (rows, newline, size) => {
      const text = stringify(rows, { record_delimiter: newline, quoted_match: /[\r\n]/ });
      const create = (onSpan) => new RowSplitter(dialect, 1, Infinity, onSpan);
      const spans = split(text, size, create);
      expect(spans.map((span) => splitCells(span.text, dialect))).toEqual(parse(text));
      expect(spans).toEqual(split(text, text.length * 2, create));
    }),
  );
});

test('a line past the limit is counted but not kept', () => {
  const spans = [];
  const lines = new LineSplitter(10_000, (span) => spans.push(span));
  for (let count = 0; count < 100; count++) lines.push(Buffer.alloc(4096, 'x'));
  lines.end();
  expect(spans.map(({ bytes, content }) => [bytes, content.length])).toEqual([[409_600, 1024]]);
});
