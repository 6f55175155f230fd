import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');

test('each test that the page of guarantees names is there', () => {
  const named = read('docs/guarantees.md').match(/^- `test\/.*/gm);
  const isThere = (line) => {
    const [, file, title] = /^- `(.+?)`: "(.+)"$/.exec(line);
    return read(file).includes(title);
  };
  expect(named.filter((line) => !isThere(line))).toEqual([]);
});
