export const tab = 0x09;
export const lineFeed = 0x0a;
export const carriageReturn = 0x0d;
export const space = 0x20;
export const quote = 0x22;

/** How much of a record past the size limit is kept, to tell which one it was. */
export const beginningBytes = 1024;

/** Finds where records begin and end in UTF-8 bytes, without decoding or parsing them. */
export interface Splitter {
  /** The line reached so far. */
  readonly line: number;
  push(chunk: Buffer): void;
  end(): void;
}

/** One record's bytes, less its line ending. Past the size limit, `content` may be only the beginning. */
export interface Span {
  line: number;
  bytes: number;
  content: Buffer;
}

/** Why reading cannot go on. `readRecords` adds the file's name and, where none is given, the line reached. */
export class Damage extends Error {
  constructor(
    message: string,
    readonly line?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Gathers a record that crosses chunks, holding no more than the size limit. */
export class SpanBuilder {
  private pieces: Buffer[] = [];
  private bytes = 0;

  constructor(private readonly bytesMax: number) {}

  add(piece: Buffer): void {
    if (piece.length === 0) return;
    this.bytes += piece.length;
    this.pieces.push(piece);
    if (this.bytes > this.bytesMax) this.pieces = [Buffer.concat(this.pieces, Math.min(this.bytes, beginningBytes))];
  }

  finish(line: number, lastPiece: Buffer = Buffer.alloc(0)): Span {
    if (this.bytes === 0) return { line, bytes: lastPiece.length, content: lastPiece };
    this.add(lastPiece);
    const span = { line, bytes: this.bytes, content: Buffer.concat(this.pieces) };
    this.pieces = [];
    this.bytes = 0;
    return span;
  }
}

export function isWhitespace(byte: number): boolean {
  return byte === space || byte === lineFeed || byte === carriageReturn || byte === tab;
}
