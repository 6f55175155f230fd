import { describe, expect, test } from 'vitest';
import { read, recordsOf } from './files.js';

const documents = [
  { id: '007', text: 'Good, café', price: '1.50' },
  { id: '2', text: 'a "b"', price: '3' },
];
const table = (d, end = '\n') =>
  [`id${d}text${d}price`, `007${d}"Good, café"${d}1.50`, `2${d}"a ""b"""${d}3`, ''].join(end);
const clean = table(',');

describe.each(['in.csv', 'IN.TSV', '-'])('%s', (name) => {
  test.each([
    ['commas', clean],
    ['semicolons', table(';')],
    ['tabs', table('\t')],
    ['bars', table('|')],
    ['spaces after commas', table(', ')],
    ['a byte-order mark and CRLF', `\ufeff${table(',', '\r\n')}`],
    ['CR', table(',', '\r')],
    ['UTF-16 as Excel saves it', Buffer.from(`\ufeff${table('\t', '\r\n')}`, 'utf16le')],
    ['no final newline', clean.trimEnd()],
    ['empty rows', `\n${table(',', '\n,,\n \n"","",""\n')}`],
    ['a sep= line', `sep=:\r\n${table(':')}`],
    ['a title', `Product reviews\n${clean}`],
    ['a padded title and an empty row', `Reviews,,\n,,\n${clean}`],
    ['a title with a comma', `Reviews, March\n\n${table(';')}`],
    ['comments', `# Exported: today\n# By: us\n${clean}`],
    ['trailing delimiters', table(',', ',\n')],
    ['trailing delimiters below the header', table(',', ',\n').replace(',\n', '\n')],
    ['spaces around a name', clean.replace('text', ' text ')],
  ])('reads %s', async (_, content) => {
    expect(await read(name, content)).toEqual(documents);
  });

  test('reads a single column whole', async () => {
    const texts = ['hello', 'a, b', 'c; d', 'two\nlines', '', 'text'];
    const content = 'text\nhello\na, b\nc; d\n"two\nlines"\n""\n\ntext\n';
    expect(await read(name, content)).toEqual(texts.map((text) => ({ text })));
  });
});

test.each([
  ['decimal commas', 'name;price, EUR\na;1,5\n', [{ name: 'a', 'price, EUR': '1,5' }]],
  ['lists in cells', 'id,tags\n1,a;b;c\n2,d;e;f\n', ['a;b;c', 'd;e;f'].map((tags, at) => ({ id: `${at + 1}`, tags }))],
  ['stray quotes', 'a,b\n5" disk,"Hi" she said\n', [{ a: '5" disk', b: '"Hi" she said' }]],
  ['an unnamed column', ',text\n0,a\n', [{ column1: '0', text: 'a' }]],
  [
    'a repeated header',
    'a,b\n1,2\na,b\n3,4\n',
    [
      { a: '1', b: '2' },
      { a: '3', b: '4' },
    ],
  ],
  ['NUL and spaces', 'a,b\n\0, x \n', [{ a: '\0', b: ' x ' }]],
  ['only a header', 'a,b\n', []],
  ['JSON Lines under the wrong name', '{"a":1,"b":2}\n', [{ a: 1, b: 2 }]],
])('reads %s', async (_, content, expected) => {
  expect(await read('in.csv', content)).toEqual(expected);
});

test('takes __proto__ as a plain name', async () => {
  expect(JSON.stringify(await read('in.csv', '__proto__,b\n1,2'))).toBe('[{"__proto__":"1","b":"2"}]');
});

test('fails a bad row alone, with its line, text and cells', async () => {
  const large = `4,"${'x\r\n'.repeat(50_000)}"`;
  const rows = ['id,text', '1,"a\r\nb"', '2,a,b', 'short', '3,caf\xe9', large, '5,e'];
  const content = Buffer.from(rows.join('\r\n'), 'latin1');
  const options = { documentBytes: 1000 };
  expect(await read('in.csv', content, options)).toEqual([
    { id: '1', text: 'a\r\nb' },
    '4: input.columns',
    '5: input.columns',
    '6: input.encoding',
    '7: limit.documentSize',
    { id: '5', text: 'e' },
  ]);
  const records = await recordsOf('in.csv', content, options);
  expect(records[1].original()).toEqual({ text: '2,a,b' });
  expect(records[1].cells()).toEqual({ id: '2', text: 'a,b' });
  expect(records[2].cells()).toEqual({ id: 'short' });
  expect(records[3].cells()).toEqual({ id: '3', text: 'caf\\xe9' });
  expect(records[4].cells().id).toBe('4');
  expect(records[5].line).toBe(50_008);
});

test('does not take a shifted row for a trailing delimiter where the last column can be empty', async () => {
  expect((await read('in.csv', 'id,text,note\n1,a,\n2,b,c,\n'))[1]).toBe('3: input.columns');
});

test.each([
  ['a,b\n1,2\n3,"open\n4,5\n', /in\.csv, line 3: a quote .* end of the file/],
  ['a,b\n3,"open\n4,5\n6,"x"\n', /line 2: a quote .* on line 4/],
  ['a,b,a\n1,2,3\n', /line 1: two columns are named "a"/],
  ['1,good\n2,bad\n', /line 1: this looks like data/],
  ['name\nSmith,John\nDoe,Jane\n', /--header-line 1 or --header-line 2/],
  ['My list\n\ntext\nhello\n', /--header-line 1 or --header-line 3/],
  ['# Exported\ntext\nhello\n', /--header-line 1 or --header-line 2/],
  ['Who,,What,\nid,name,text,price\n1,a,b,2\n', /--header-line 1 or --header-line 2/],
  [Buffer.from('caf\xe9,b\n1,2\n', 'latin1'), /line 1: .*--encoding/],
])('refuses %j', async (content, message) => {
  await expect(read('in.csv', content)).rejects.toThrow(message);
});

test('lets options settle what is ambiguous', async () => {
  const names = 'name\nSmith,John\nDoe,Jane\n';
  expect(await read('in.csv', names, { headerLine: 1 })).toEqual([{ name: 'Smith,John' }, { name: 'Doe,Jane' }]);
  expect(await read('in.csv', `"An open quote\n${clean}`, { headerLine: 2 })).toEqual(documents);
  expect(await read('in.csv', 'a;b,c\n1;2,3', { delimiter: ',' })).toEqual([{ 'a;b': '1;2', c: '3' }]);
  expect(await read('in.json', table('\t'), { format: 'csv', delimiter: '\\t' })).toEqual(documents);
  expect(await read('-', 'a,b\n1,2', { format: 'tsv' })).toEqual([{ 'a,b': '1,2' }]);
  await expect(read('in.csv', clean, { headerLine: 9 })).rejects.toThrow(/line 9: .*--header-line/);
  await expect(read('in.csv', clean, { delimiter: '::' })).rejects.toThrow(/one ASCII character/);
});

test('does not take prose for a table', async () => {
  await expect(read('-', 'Once upon a time\nthere was a mill\n')).rejects.toThrow(
    /^standard input, line 1: .*--format/,
  );
});

test('asks about a title whose comma gives it the width of the table', async () => {
  for (const [content, line] of [
    ['Reviews, March 2024\nid,text\n1,a\n2,b\n', 2],
    ['Reviews, March\n\nname,text\nann,a\nbob,b\n', 3],
  ]) {
    await expect(read('in.csv', content)).rejects.toThrow(`--header-line 1 or --header-line ${line}`);
  }
  expect(await read('in.csv', 'first name, town\nAnn,Oslo\nBob,Rome\n')).toHaveLength(2);
});
