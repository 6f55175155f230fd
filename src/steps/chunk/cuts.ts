/** A stretch of the text, in UTF-16 code units. */
export interface Span {
  start: number;
  end: number;
}

/**
 * The places within a span where it may be cut, in order. Places that are no later than the one before mean nothing:
 * they let the caller pause during a long search.
 */
export type Cutter = (text: string, span: Span) => Iterable<number>;

const segmenters = new Map<string, Intl.Segmenter>();

/** Making one loads its rules, which a pipeline that never needs them should not wait for. */
export function segmenterOf(granularity: 'grapheme' | 'word' | 'sentence', locale: string): Intl.Segmenter {
  const key = `${granularity} ${locale}`;
  const segmenter = segmenters.get(key) ?? new Intl.Segmenter(locale, { granularity });
  segmenters.set(key, segmenter);
  return segmenter;
}

function atMatches(pattern: RegExp): Cutter {
  return function* (text, { start, end }) {
    for (const { index } of text.slice(start, end).matchAll(pattern)) yield start + index;
  };
}

export const atBlankLines = atMatches(/(?:\n|\r(?!\n))[^\S\r\n]*[\r\n]|\u2029/g);

/** No-break spaces hold their neighbours together. */
export const atSpaces = atMatches(/[^\S\u00a0\u2007\u202f\ufeff]+/g);

/** Unicode ends a sentence at every line break, which is wrong for hard-wrapped text. */
export function atSentences(locale: string): Cutter {
  return inWindows(1024, 128, function* (window) {
    const unwrapped = window.replace(/[\r\n\u0085\u2028]/g, ' ');
    for (const { index } of segmenterOf('sentence', locale).segment(unwrapped)) yield index;
  });
}

/** Only where a word starts, so that punctuation stays with the word before it. */
export function atWords(locale: string): Cutter {
  return inWindows(256, 32, function* (window) {
    for (const { index, isWordLike } of segmenterOf('word', locale).segment(window)) if (isWordLike) yield index;
  });
}

/**
 * On Node.js 20, Intl.Segmenter copies its whole input for every segment. So it is shown `stride` characters at a
 * time, with `context` more on either side.
 */
function inWindows(stride: number, context: number, find: (window: string) => Iterable<number>): Cutter {
  return function* (text, { start, end }) {
    let last = start;
    for (let settled = start; settled < end; settled += stride) {
      const from = Math.max(last, settled - context);
      for (const index of find(text.slice(from, Math.min(end, settled + stride + context)))) {
        if (from + index > settled + stride) break;
        if (from + index > settled) last = from + index;
        yield last;
      }
      yield last;
    }
  };
}
