import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/formats/read.js';
import { stringify } from '../../src/value/stringify.js';
import { groupsOf, read, recordsOf } from './files.js';

const documents = [
  { id: 1, text: 'café "}]" \\' },
  { id: 2, list: [{ a: 1 }] },
];
const [one, two] = documents.map((document) => JSON.stringify(document));

describe.each(['in.jsonl', 'in.json', '-'])('%s', (name) => {
  test.each([
    ['lines', `${one}\n${two}\n`],
    ['no final newline', `${one}\n${two}`],
    ['CRLF and blank lines', `\r\n${one}\r\n \t\r\n${two}\r\n\r\n`],
    ['CR', `${one}\r${two}\r`],
    ['joined files with byte-order marks', `\ufeff${one}\n\ufeff${two}\n`],
    ['a compact array', `[${one},${two}]`],
    ['an element a line', `[${one},\n${two}]\n`],
    ['a trailing comma', `[\n${one},\n${two},\n]\n`],
    ['an indented array', JSON.stringify(documents, null, 2)],
    ['indented objects', documents.map((document) => JSON.stringify(document, null, 2)).join('\n')],
    ['a compact object, then an indented one', `${one}\n${JSON.stringify(documents[1], null, 2)}`],
  ])('reads %s', async (_, content) => {
    expect(await read(name, content)).toEqual(documents);
  });

  test.each(['', '\n \n', '\ufeff', '[]', '[\n]\n'])('finds no records in %j', async (content) => {
    expect(await read(name, content)).toEqual([]);
  });

  test.each(['{"id":', '{"id": 1,', '{"id": "cut', '[1,2]', '[INFO] started', 'oops', '12'])(
    'fails only a first line of %j',
    async (line) => {
      expect(await read(name, `${line}\n${one}\n${two}\n`)).toEqual(['1: input.json', ...documents]);
    },
  );

  test('changes no value', async () => {
    const text = '{"n":9007199254740993,"p":1.10,"s":"\\u0000\\ud800","__proto__":{"a":1}}';
    expect((await read(name, text)).map(stringify)).toEqual([text]);
    expect((await read(name, `[${text}]`)).map(stringify)).toEqual([text]);
  });
});

describe('a bad record', () => {
  const invalid = Buffer.from('{"a":"caf\xe9"}', 'latin1');
  const bad = ['null', invalid, `{"a":"${'é'.repeat(100_000)}"}`, `${'{"a":'.repeat(600)}1${'}'.repeat(600)}`, '{a:1}'];
  const options = { documentBytes: 100_000 };
  const join = (start, separator, end) =>
    Buffer.concat([start, one, ...bad.flatMap((text) => [separator, text]), separator, two, end].map(Buffer.from));

  test.each([
    ['lines', join('', '\r\n', '')],
    ['an array', join('[', ',\n', ']')],
  ])('in %s fails alone and keeps its original', async (_, content) => {
    expect(await read('-', content, options)).toEqual([
      documents[0],
      '2: input.json',
      '3: input.encoding',
      '4: limit.documentSize',
      '5: limit.nesting',
      '6: input.json',
      documents[1],
    ]);
    const records = await recordsOf('-', content, options);
    expect(records[1].original()).toEqual({ text: 'null' });
    expect(records[2].original()).toEqual({ base64: invalid.toString('base64') });
    expect(records[3].original()).toEqual({ text: `{"a":"${'é'.repeat(509)}`, truncated: true });
    expect(records[3].bytes).toBeGreaterThanOrEqual(200_008);
  });

  test('has a message with the cause but none of its text', async () => {
    const [, nan, open, other] = await recordsOf('in.jsonl', '{}\n{"a": NaN}\n{"a":"secret\n{"secret":x}');
    expect(() => nan.document()).toThrow(/NaN/);
    expect(() => open.document()).toThrow(/^the record is not valid JSON: unterminated string$/);
    expect(() => other.document()).toThrow(/^the record is not valid JSON$/);
  });

  test('is not one that is exactly as large as the limit', async () => {
    const documentBytes = 300_000;
    const line = (bytes) => `{"a":"${'x'.repeat(bytes - 8)}"}\r\n`;
    const [fits, past] = await read('in.jsonl', line(documentBytes) + line(documentBytes + 1), { documentBytes });
    expect(fits.a).toHaveLength(documentBytes - 8);
    expect(past).toBe('2: limit.documentSize');
  });
});

describe('a damaged array', () => {
  test.each([
    [`[\n${one},\n{"id":`, /in\.json, line 3: .*never ends/],
    [`[\n${one},\n${two}\n`, /line 3: .*no closing "\]"/],
    [`[\n${one}\n${two}]`, /line 3: expected "," or "\]"/],
    [`[\n${one},\n{"id": "2},\n${two}]`, /line 3: a string is still open/],
    [`[\n${one},\n{"id": 2,\n${two}]`, /line 3: .*no closing "\]"/],
    [`[\n${one}]\nmore`, /line 3: expected a JSON object or array/],
  ])('%j gives its first record, then names the line', async (content, message) => {
    const groups = groupsOf('in.json', content);
    expect((await groups.next()).value.records[0].document()).toEqual(documents[0]);
    const error = await groups.next().catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  });
});
