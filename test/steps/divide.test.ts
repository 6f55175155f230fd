import { describe, expect, test } from 'vitest';
import { divide } from '../../src/steps/chunk/divide.js';
import { Graphemes } from '../../src/steps/chunk/graphemes.js';
import { Pace } from '../../src/steps/chunk/pace.js';
import { fc, runs } from '../support/fuzz.js';

const texts = async (text, options) => (await divide(text, options)).map((chunk) => chunk.text);
const graphemesOf = (text) => [...new Intl.Segmenter('en', { granularity: 'grapheme' }).segment(text)];

const fragments = [
  ...[
    'The mill',
    'turns',
    '. ',
    '? ',
    ', ',
    ' ',
    '  ',
    '\n',
    '\r\n',
    '\r',
    '\n\n',
    '\r\n \r\n',
    '\t',
    '\u00a0',
    '\u2029',
  ],
  ...['水车转动', '。', 'โรงสีน้ำ', 'क्षत्रिय', '।', 'الطَّاحُونَة', '؟', '한', '\u1112\u1161\u11ab', 'カ\u3099', 'ｶﾞ'],
  ...['👩‍👩‍👧', '👍🏽', '🇩🇪', '🇫', '©', '\u200d', '\ufe0f', '\u0301', '\u0600', '\ud83d', '\udc4d', '\0', '\ufeff'],
];
const repeated = fc.tuple(
  fc.constantFrom(...fragments),
  fc.oneof({ weight: 20, arbitrary: fc.constant(1) }, fc.nat(150)),
);
const anyText = fc.oneof(
  fc
    .array(repeated, { maxLength: 80, size: 'max' })
    .map((parts) => parts.map(([part, times]) => part.repeat(times)).join('')),
  fc.string({ unit: 'binary', maxLength: 200, size: 'max' }),
);
const anyOptions = fc.oneof(
  fc.record({ by: fc.constantFrom('paragraph', 'sentence') }),
  fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 300 })).chain((size) =>
    fc.record({
      by: fc.constantFrom('paragraph', 'sentence', 'size'),
      size: fc.constant(size),
      overlap: fc.nat(size - 1),
    }),
  ),
);

function brokenPromise(text, { size = Number.POSITIVE_INFINITY, overlap = 0 }, chunks) {
  const boundaries = new Set([...graphemesOf(text).map(({ index }) => index), text.length]);
  let before = { start: -1, end: 0 };
  for (const chunk of chunks) {
    if (chunk.text !== text.slice(chunk.start, chunk.end)) return 'the offsets are wrong';
    if (chunk.text.trim() === '') return 'a chunk is empty';
    if (!boundaries.has(chunk.start) || !boundaries.has(chunk.end)) return 'a grapheme is cut';
    if (chunk.text.length > size && graphemesOf(chunk.text).length > 1) return 'a chunk is too long';
    if (chunk.start <= before.start || chunk.end <= before.end) return 'a chunk makes no progress';
    if (before.end - chunk.start > overlap) return 'the overlap is too long';
    if (text.slice(before.end, chunk.start).trim() !== '') return 'text is lost';
    before = chunk;
  }
  return text.slice(before.end).trim() === '' ? undefined : 'the end is lost';
}

test('chunks of any text keep their promises', async () => {
  const property = fc.asyncProperty(anyText, anyOptions, async (text, options) => {
    expect(brokenPromise(text, options, await divide(text, options))).toBeUndefined();
  });
  await fc.assert(property, runs(600));
});

test('words that fit are never cut, and no chunk had room for the next', async () => {
  const words = fc.array(fc.stringMatching(/^[a-zé,'-]{1,10}$/), { minLength: 1, maxLength: 60 });
  const property = fc.asyncProperty(words, fc.integer({ min: 10, max: 50 }), async (list, size) => {
    const chunks = await texts(list.join(' '), { by: 'size', size });
    expect(chunks.join(' ')).toBe(list.join(' '));
    expect(chunks.slice(1).filter((next, index) => `${chunks[index]} ${next.split(' ')[0]}`.length <= size)).toEqual(
      [],
    );
  });
  await fc.assert(property);
});

test.each([
  [
    'paragraphs',
    ' One.\r\nStill one.\r\n \r\nTwo.\n\n\n\nThree\n',
    { by: 'paragraph' },
    ['One.\r\nStill one.', 'Two.', 'Three'],
  ],
  [
    'wrapped lines',
    'Title\n\nThe wheel\r\nTurns. It\nstops.',
    { by: 'sentence' },
    ['Title', 'The wheel\r\nTurns.', 'It\nstops.'],
  ],
  ['Chinese', '水车转了。磨坊开工了！好吗？', { by: 'sentence' }, ['水车转了。', '磨坊开工了！', '好吗？']],
  ['Hindi', 'पानी बहता है। चक्की चलती है।', { by: 'sentence' }, ['पानी बहता है।', 'चक्की चलती है।']],
  ['Arabic', 'هل تدور؟ نعم.', { by: 'sentence' }, ['هل تدور؟', 'نعم.']],
  ['Greek, by its locale', 'Γυρίζει; Ναι.', { by: 'sentence', locale: 'el' }, ['Γυρίζει;', 'Ναι.']],
  ['Thai words', 'ฉันชอบกินข้าว', { by: 'size', size: 7 }, ['ฉันชอบ', 'กินข้าว']],
  ['packed paragraphs', 'Aa.\n\nBb.\n\nCc. Dd.', { by: 'paragraph', size: 14 }, ['Aa.\n\nBb.', 'Cc. Dd.']],
  ['a long paragraph', 'Aa bb. Cc dd. Ee ff.', { by: 'paragraph', size: 17 }, ['Aa bb. Cc dd.', 'Ee ff.']],
  ['a long sentence', 'One two three four.', { by: 'sentence', size: 10 }, ['One two', 'three', 'four.']],
  [
    'whole sentences repeated',
    'Aa b. Cc d. Ee f.',
    { by: 'sentence', size: 12, overlap: 8 },
    ['Aa b. Cc d.', 'Cc d. Ee f.'],
  ],
  [
    'words repeated',
    'Aa bb cc dd. Ee ff.',
    { by: 'sentence', size: 15, overlap: 6 },
    ['Aa bb cc dd.', 'cc dd. Ee ff.'],
  ],
  ['letters repeated', 'abcdefgh', { by: 'size', size: 4, overlap: 2 }, ['abcd', 'cdef', 'efgh']],
  ['a grapheme past the size', 'a👩‍👩‍👧b', { by: 'size', size: 2 }, ['a', '👩‍👩‍👧', 'b']],
  ['only space', ' \r\n\n ', { by: 'sentence' }, []],
])('divides %s', async (_name, text, options, expected) => {
  expect(await texts(text, options)).toEqual(expected);
});

test('a long text has the sentences that the segmenter finds in the whole', async () => {
  const text = Array.from({ length: 600 }, (_, n) => `Sack ${n} weighs 2.5 kg${', e.g. rye'.repeat(n % 9)}.`).join(' ');
  const whole = [...new Intl.Segmenter('en', { granularity: 'sentence' }).segment(text)];
  expect(await texts(text, { by: 'sentence' })).toEqual(whole.map(({ segment }) => segment.trim()));
});

describe('on long texts', () => {
  // Counts what Node.js 20 copies, a window for each segment, as a clock would depend on the machine.
  async function work(text, options) {
    const { segment } = Intl.Segmenter.prototype;
    let copied = 0;
    Intl.Segmenter.prototype.segment = function* (window) {
      for (const each of segment.call(this, window)) {
        copied += window.length;
        yield each;
      }
    };
    try {
      await divide(text, options);
      return copied;
    } finally {
      Intl.Segmenter.prototype.segment = segment;
    }
  }

  test.each(['It turns. ', 'no full stop ', 'a', '水车转动', 'โรงสีน้ำ', '🇩🇪', '\u0301', '!,'])(
    'the work on %j is linear',
    async (unit) => {
      const options = { by: 'sentence', size: 500, overlap: 50 };
      const [short, long] = [5000, 50_000].map((length) => unit.repeat(length / unit.length));
      expect(await work(long, options)).toBeLessThan(20 * (await work(short, options)));
    },
  );

  test('5 MB gives way to other work, and can be aborted', async () => {
    const text = 'The wheel turns, and the stones grind. '.repeat(135_000);
    let turns = 0;
    const timer = setInterval(() => turns++, 1);
    const chunks = await divide(text, { by: 'sentence', size: 1000 }).finally(() => clearInterval(timer));
    expect(chunks).toHaveLength(5400);
    expect(turns).toBeGreaterThan(5);
    await expect(divide(text, { by: 'sentence', signal: AbortSignal.abort() })).rejects.toThrow(/aborted/);
  });

  test('an overlap that multiplies the text stops at the size limit', async () => {
    const options = { by: 'size', size: 1000, overlap: 999, bytesMax: 1e6 };
    await expect(divide('a'.repeat(1e6), options)).rejects.toMatchObject({ code: 'limit.documentSize' });
  });
});

test('graphemes are those of the whole text, in whatever order they are asked about', async () => {
  const piece = fc.constantFrom(...'a ©।कषि्\u0301\u0600\u200d\u1100\u1161가\u11a8ำ👩🏽🇩\ud800');
  const run = fc.tuple(piece, fc.constantFrom(1, 1, 1, 2, 3, 70)).map(([each, times]) => each.repeat(times));
  const texts = fc.array(run, { minLength: 1, maxLength: 30, size: 'max' }).map((parts) => parts.join(''));
  const property = fc.asyncProperty(texts, fc.array(fc.nat(), { minLength: 30 }), async (text, numbers) => {
    const boundaries = [...graphemesOf(text).map(({ index }) => index), text.length];
    const graphemes = await Graphemes.of(text, new Pace());
    const offsets = numbers.map((number) => number % (text.length + 1));
    expect(offsets.map((offset) => [graphemes.floor(offset), graphemes.ceil(offset)])).toEqual(
      offsets.map((offset) => [boundaries.findLast((at) => at <= offset), boundaries.find((at) => at >= offset)]),
    );
  });
  await fc.assert(property, runs(300));
});
