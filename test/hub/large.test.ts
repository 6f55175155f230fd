import { expect, test } from 'vitest';
import { printed } from '../../src/hub/batch-output.js';
import { openHub } from './support.js';

test('copies that together would not fit in a reply or an event are left out of it', async () => {
  const { register, submit, ended } = await openHub();
  const version = await register({ steps: [{ id: 'pages', split: { in: '${doc.pages}', as: 'page' } }] });
  const { documents } = await ended(await submit(version, { pages: Array(300).fill('x'.repeat(10_000)) }));
  expect(documents).toHaveLength(300);
  expect(Object.keys(documents[0])).toEqual(['pages', 'page']);
  expect(Object.keys(documents.at(-1))).toEqual(['$omitted']);
});

test("a batch's output has every copy, and no piece of it holds them all", () => {
  const outputs = Array(8).fill({ text: 'x'.repeat(600_000) });
  const lines = [
    { position: 0, status: 'completed', outputs },
    { position: 1, status: 'running' },
    { position: 2, status: 'completed', outputs: [1] },
  ];
  for (const bare of [false, true]) {
    const pieces = [...printed(lines, bare)];
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(2_000_000);
    const read = pieces.join('').split('\n').slice(0, -1);
    expect(read.map((line) => JSON.parse(line))).toEqual(bare ? [...outputs, 1] : lines);
  }
});
