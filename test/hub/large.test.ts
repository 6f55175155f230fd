import { expect, test } from 'vitest';
import { openHub } from './support.js';

test('copies that together would not fit in a reply or an event are left out of it', async () => {
  const { register, submit, ended } = await openHub();
  const version = await register({ steps: [{ id: 'pages', split: { in: '${doc.pages}', as: 'page' } }] });
  const { documents } = await ended(await submit(version, { pages: Array(300).fill('x'.repeat(10_000)) }));
  expect(documents).toHaveLength(300);
  expect(Object.keys(documents[0])).toEqual(['pages', 'page']);
  expect(Object.keys(documents.at(-1))).toEqual(['$omitted']);
});
