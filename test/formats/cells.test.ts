import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { splitCells } from '../../src/formats/input/rows.js';
import { fc, runs } from '../support/fuzz.js';

function outcomeOf(split) {
  try {
    return split();
  } catch (error) {
    return error.code;
  }
}

test('a row has the cells that csv-parse finds, however it is quoted', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', ' ', ',', '"', '"', '\\'), maxLength: 6 });
  const quoted = text.map((each) => `"${each.replaceAll('"', '""')}"`);
  const rows = fc
    .array(fc.oneof(text.filter(Boolean), quoted), { minLength: 1, maxLength: 4 })
    .map((cells) => cells.join());
  const property = fc.property(rows, (row) => {
    const expected = outcomeOf(() => parse(row, { relax_quotes: true })[0]);
    expect(outcomeOf(() => splitCells(row, { delimiter: ',', padded: false }))).toEqual(expected);
  });
  fc.assert(property, runs(1000));
});
