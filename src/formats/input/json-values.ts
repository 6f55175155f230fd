import { Damage, isWhitespace, lineFeed, quote, type Span, SpanBuilder, type Splitter } from './splitter.js';

const comma = 0x2c;
const backslash = 0x5c;
const openBracket = 0x5b;
const closeBracket = 0x5d;
const openBrace = 0x7b;
const closeBrace = 0x7d;

/**
 * One span for each element of a top-level array and for each top-level object, in any layout.
 * It follows only strings and brackets. Where those are damaged it stops, since the next record's start is unknown.
 */
export class JsonValueSplitter implements Splitter {
  line = 1;
  private readonly builder: SpanBuilder;
  private place: 'top' | 'beforeElement' | 'afterElement' = 'top';
  private inValue = false;
  private valueLine = 1;
  private depth = 0;
  private inString = false;
  private escaped = false;

  constructor(
    bytesMax: number,
    private readonly onSpan: (span: Span) => void,
  ) {
    this.builder = new SpanBuilder(bytesMax);
  }

  push(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) {
      if (!this.inValue && !this.startsValue(chunk[at] as number)) {
        at++;
        continue;
      }
      const end = this.findEnd(chunk, at);
      if (end === undefined) {
        this.builder.add(chunk.subarray(at));
        return;
      }
      this.onSpan(this.builder.finish(this.valueLine, chunk.subarray(at, end)));
      this.inValue = false;
      if (this.place === 'beforeElement') this.place = 'afterElement';
      at = end;
    }
  }

  end(): void {
    if (!this.inValue && this.place === 'top') return;
    const cause = this.inValue
      ? 'the record that starts here never ends'
      : 'the array has no closing "]" after the record that starts here';
    throw new Damage(`${cause}. The file is cut short, or a bracket or quote is missing`, this.valueLine);
  }

  /** Takes a byte that lies between records. */
  private startsValue(byte: number): boolean {
    if (isWhitespace(byte)) {
      if (byte === lineFeed) this.line++;
    } else if (this.place === 'top') {
      if (byte === openBrace) this.inValue = true;
      else if (byte === openBracket) this.place = 'beforeElement';
      else if (byte !== comma) throw this.unexpected(byte, 'a JSON object or array');
    } else if (byte === closeBracket) {
      this.place = 'top';
    } else if (byte === comma) {
      this.place = 'beforeElement';
    } else if (this.place === 'afterElement') {
      throw this.unexpected(byte, `"," or "]" after the record that starts on line ${this.valueLine}`);
    } else if (byte === closeBrace) {
      throw this.unexpected(byte, 'a record');
    } else {
      this.inValue = true;
    }
    if (this.inValue) this.valueLine = this.line;
    return this.inValue;
  }

  /** The offset just past the current value, if it ends in this chunk. */
  private findEnd(chunk: Buffer, from: number): number | undefined {
    for (let at = from; at < chunk.length; at++) {
      if (this.inString) {
        at = this.skipString(chunk, at);
        continue;
      }
      const byte = chunk[at] as number;
      if (byte === quote) {
        this.inString = true;
      } else if (byte === openBrace || byte === openBracket) {
        this.depth++;
      } else if (byte === closeBrace || byte === closeBracket) {
        if (this.depth === 0) return at;
        if (--this.depth === 0) return at + 1;
      } else if (this.depth === 0 && (byte === comma || isWhitespace(byte))) {
        return at;
      } else if (byte === lineFeed) {
        this.line++;
      }
    }
    return undefined;
  }

  /** The offset of the closing quote, or the chunk's length. */
  private skipString(chunk: Buffer, from: number): number {
    let at = this.escaped ? from + 1 : from;
    for (; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === backslash) {
        at++;
      } else if (byte === quote) {
        this.inString = false;
        break;
      } else if (byte === lineFeed) {
        throw new Damage('a string is still open at the end of the line. Add the quote, or write the break as \\n');
      }
    }
    this.escaped = at > chunk.length;
    return Math.min(at, chunk.length);
  }

  private unexpected(byte: number, expected: string): Damage {
    const found = byte < 0x7f ? JSON.stringify(String.fromCharCode(byte)) : 'other text';
    return new Damage(`expected ${expected}, but found ${found}. Repair the JSON here`);
  }
}
