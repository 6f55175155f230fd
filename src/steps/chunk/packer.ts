import type { Span } from './cuts.js';

export interface Packing {
  size: number;
  overlap: number;
  /** The best place to start within a piece, no earlier than `from`. */
  startWithin(piece: Span, from: number): number | undefined;
  emit(chunk: Span): void;
}

/** Gathers pieces into chunks. Every chunk ends with a piece that no earlier one had, so overlap cannot stall it. */
export class Packer {
  /** Where the pieces of the open chunk start. */
  #starts: number[] = [];
  #last: Span | undefined;

  constructor(private readonly packing: Packing) {}

  add(piece: Span): void {
    const start = this.#starts[0];
    if (this.#last && start !== undefined && piece.end - start > this.packing.size) {
      this.finish();
      this.#keepOverlap(this.#last, piece);
    }
    this.#starts.push(piece.start);
    this.#last = piece;
  }

  finish(): void {
    if (this.#last) this.packing.emit({ start: this.#starts[0] as number, end: this.#last.end });
  }

  /** Whole pieces if any fit, else the end of the last one. The overlap gives way so that `next` stays whole. */
  #keepOverlap(last: Span, next: Span): void {
    const { size, overlap, startWithin } = this.packing;
    const from = Math.max(last.end - overlap, next.end - size);
    if (last.start >= from) {
      this.#starts = this.#starts.filter((start) => start >= from);
      return;
    }
    const start = from < last.end ? startWithin(last, from) : undefined;
    this.#starts = start === undefined ? [] : [start];
  }
}
