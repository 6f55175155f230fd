import { type Span, segmenterOf } from './cuts.js';
import type { Pace } from './pace.js';

const windowLength = 128;

/**
 * All but the common Latin, Greek, Cyrillic and CJK characters, which never join each other. CR and LF do, but being
 * space they are never at the edge of a chunk.
 */
const mayJoin =
  /[^ -\u02ff\t\r\n\u0370-\u0482\u2010-\u2027\u3000-\u3029\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff01-\uff5e]/g;

/** Where a text's graphemes, the characters that a reader sees, begin and end. */
export class Graphemes {
  /** 1 at each offset that lies within a grapheme. */
  readonly #within: Uint8Array;

  private constructor(private readonly text: string) {
    this.#within = new Uint8Array(text.length + 1);
  }

  static async of(text: string, pace: Pace): Promise<Graphemes> {
    const graphemes = new Graphemes(text);
    for (let settled = 0; settled < text.length; ) {
      mayJoin.lastIndex = settled;
      const found = mayJoin.exec(text);
      if (!found) break;
      settled = graphemes.#markFrom(Math.max(settled, found.index - 1));
      if (pace.isDue()) await pace.rest();
    }
    return graphemes;
  }

  floor(offset: number): number {
    return this.#within.lastIndexOf(0, offset);
  }

  ceil(offset: number): number {
    return this.#within[offset] ? this.#within.indexOf(0, offset) : offset;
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

  /** Marks at least one grapheme from a boundary on, and gives the boundary that it reached. */
  #markFrom(start: number): number {
    let reached = start;
    for (let length = windowLength; reached === start; length *= 2) {
      const limit = start + length;
      for (const { segment } of segmenterOf('grapheme', 'en').segment(this.text.slice(start, limit))) {
        const end = reached + segment.length;
        // The window may have cut this grapheme short, or the surrogate pair that continues it.
        if (limit < this.text.length && end >= limit - 1) break;
        if (segment.length > 1) this.#within.fill(1, reached + 1, end);
        reached = end;
        // Each further segment would copy the window that grew for this one.
        if (length > windowLength) break;
      }
    }
    return reached;
  }
}
