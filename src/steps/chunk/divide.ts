import { tooLarge } from '../../value/limits.js';
import { atBlankLines, atSentences, atSpaces, atWords, type Cutter, type Span } from './cuts.js';
import { Graphemes } from './graphemes.js';
import { Pace } from './pace.js';
import { Packer } from './packer.js';

export interface ChunkOptions {
  by: 'paragraph' | 'sentence' | 'size';
  size?: number | undefined;
  overlap?: number | undefined;
  locale?: string | undefined;
  /** A large overlap multiplies the text, so the limit is held while the chunks are made. */
  bytesMax?: number | undefined;
  signal?: AbortSignal | undefined;
}

export type Chunk = { text: string; start: number; end: number };

/** What a chunk's offsets and punctuation add to it as JSON. */
const chunkOverheadBytes = 16;
/** How far before an overlap the search for its start begins, as a boundary depends on what precedes it. */
const overlapContext = 64;

/** Divides a text in time proportional to its length, giving way to other work as it goes. */
export async function divide(text: string, options: ChunkOptions): Promise<Chunk[]> {
  // Not the machine's locale, or the same text would be cut differently elsewhere.
  const { by, size, overlap = 0, locale = 'en', bytesMax = Number.POSITIVE_INFINITY } = options;
  const pace = new Pace(options.signal);
  const graphemes = await Graphemes.of(text, pace);
  const withinSentence = [atSpaces, atWords(locale)];
  const boundaries = by === 'size' ? withinSentence : [atBlankLines, atSentences(locale), ...withinSentence];
  const coarseToFine: Cutter[] = [...boundaries, (_text, span) => graphemes.cuts(span)];
  const wantedLevel = by === 'sentence' ? 1 : 0;

  const chunks: Chunk[] = [];
  let bytes = 0;
  function emit({ start, end }: Span): void {
    bytes += end - start + chunkOverheadBytes;
    if (bytes > bytesMax) throw tooLarge('document', bytesMax);
    chunks.push({ text: text.slice(start, end), start, end });
  }

  function startWithin({ start, end }: Span, from: number): number | undefined {
    for (const cutter of boundaries) {
      for (const cut of cutter(text, { start: Math.max(start, from - overlapContext), end })) {
        const rest = cut >= from - 1 && graphemes.ceil(cut) === cut ? graphemes.trim(cut, end) : undefined;
        if (rest && rest.start >= from) return rest.start;
      }
    }
    return undefined;
  }

  const packer = size === undefined ? undefined : new Packer({ size, overlap, startWithin, emit });

  async function walk(span: Span, level: number): Promise<void> {
    let start = span.start;
    const cuts = (coarseToFine[level] as Cutter)(text, span)[Symbol.iterator]();
    while (start < span.end) {
      if (pace.isDue()) await pace.rest();
      const cut = cuts.next().value ?? span.end;
      if (cut <= start) continue;
      const end = graphemes.ceil(cut);
      const piece = graphemes.trim(start, end);
      start = end;
      if (!piece) continue;
      const oversized = size !== undefined && piece.end - piece.start > size;
      if (level < wantedLevel || (oversized && level < boundaries.length)) await walk(piece, level + 1);
      else if (packer) packer.add(piece);
      else emit(piece);
    }
  }

  await walk({ start: 0, end: text.length }, 0);
  packer?.finish();
  return chunks;
}
