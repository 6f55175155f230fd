import { type Span, segmenterOf } from './cuts.js';
import type { Pace } from './pace.js';

const windowLength = 128;

/**
 * All but the common Latin, Greek, Cyrillic and CJK characters, which never join each other. CR and LF do, but being
 * space they are never at the edge of a chunk.
 */
const mayJoin =
  /[^ -\u02ff\t\r\n\u0370-\u0482\u2010-\u2027\u3000-\u3029\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff01-\uff5e]/y;
const longRun = new RegExp(`${mayJoin.source}{64}`, 'g');

const [unknown, within, boundary] = [0, 1, 2];

/**
 * Where a text's graphemes, the characters that a reader sees, begin and end. Finding them is slow, so it is done only
 * around the offsets asked about, from the common character before. Long runs without one are done ahead.
 */
export class Graphemes {
  readonly #offsets: Uint8Array;

  private constructor(private readonly text: string) {
    this.#offsets = new Uint8Array(text.length + 1);
    this.#offsets[0] = this.#offsets[text.length] = boundary;
  }

  static async of(text: string, pace: Pace): Promise<Graphemes> {
    const graphemes = new Graphemes(text);
    for (let settled = 0; settled < text.length; ) {
      longRun.lastIndex = settled;
      const found = longRun.exec(text);
      if (!found) break;
      settled = graphemes.#markFrom(Math.max(settled, found.index - 1), text.length);
      if (pace.isDue()) await pace.rest();
    }
    return graphemes;
  }

  floor(offset: number): number {
    let start = offset;
    while (this.#isWithin(start)) start--;
    return start;
  }

  ceil(offset: number): number {
    let end = offset;
    while (this.#isWithin(end)) end++;
    return end;
  }

  *cuts({ start, end }: Span): Iterable<number> {
    for (let cut = this.ceil(start + 1); cut < end; cut = this.ceil(cut + 1)) yield cut;
  }

  /** Without the space at its ends, but for one that carries a mark. Nothing if it is all space. */
  trim(start: number, end: number): Span | undefined {
    const rest = this.text.slice(start, end).trimStart();
    if (rest === '') return undefined;
    const first = end - rest.length;
    return { start: this.floor(first), end: this.ceil(first + rest.trimEnd().length) };
  }

  #isWithin(offset: number): boolean {
    if (this.#offsets[offset] === unknown && (this.#mayJoin(offset - 1) || this.#mayJoin(offset))) {
      let start = offset - 1;
      while (this.#offsets[start] !== boundary && this.#mayJoin(start)) start--;
      while (start < offset) start = this.#markFrom(start, offset);
    }
    return this.#offsets[offset] === within;
  }

  #mayJoin(index: number): boolean {
    mayJoin.lastIndex = index;
    return mayJoin.test(this.text);
  }

  /** Marks at least one grapheme from a boundary or a common character on, and gives the boundary that it reached. */
  #markFrom(start: number, enough: number): number {
    let reached = start;
    for (let length = windowLength; reached === start; length *= 2) {
      const limit = start + length;
      for (const { segment } of segmenterOf('grapheme', 'en').segment(this.text.slice(start, limit))) {
        const end = reached + segment.length;
        // The window may have cut this grapheme short, or the surrogate pair that continues it.
        if (limit < this.text.length && end >= limit - 1) break;
        if (segment.length > 1) this.#offsets.fill(within, reached + 1, end);
        this.#offsets[end] = boundary;
        reached = end;
        // Each further segment would copy the window that grew for this one.
        if (length > windowLength || reached >= enough) break;
      }
    }
    return reached;
  }
}
