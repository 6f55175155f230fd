import { isUtf8 } from 'node:buffer';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import { tooLarge } from '../../value/limits.js';
import { beginningBytes, type Span } from './splitter.js';

export type Original = { text: string } | { base64: string } | { text: string; truncated: true };

export interface InputRecord {
  /** Given where the record is a whole file. */
  readonly file?: string;
  /** Where it starts, from 1. */
  readonly line: number;
  /** Its size unpacked, as UTF-8. */
  readonly bytes: number;
  /** Parses on each call, so skipping a record costs nothing. Throws a Fault for a bad one. */
  document(): JsonObject;
  /** Its exact text; base64 where the bytes are not valid text; only the beginning past the size limit. */
  original(): Original;
  /** Tables only: the cells by column, as far as they can be made out even in a bad row. */
  cells?(): JsonObject;
}

export const encodingAdvice = 'save the file as UTF-8, or name its encoding, as in --encoding windows-1252';

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** What the records of all formats share: a size limit, and bytes that must be text. */
export abstract class TextRecord implements InputRecord {
  readonly line: number;
  readonly bytes: number;
  private readonly content: Buffer;

  constructor(
    span: Span,
    private readonly bytesMax: number,
  ) {
    this.line = span.line;
    this.bytes = span.bytes;
    this.content = span.content;
  }

  abstract document(): JsonObject;

  original(): Original {
    if (this.bytes > this.bytesMax) {
      // Stops before a character that was cut in two or was never valid.
      const [text = ''] = this.kept().toString().split('\ufffd', 1);
      return { text, truncated: true };
    }
    return isUtf8(this.content) ? { text: this.content.toString() } : { base64: this.content.toString('base64') };
  }

  /** Its bytes or, past the size limit, their beginning. */
  protected kept(): Buffer {
    return this.bytes > this.bytesMax ? this.content.subarray(0, beginningBytes) : this.content;
  }

  protected text(): string {
    if (this.bytes > this.bytesMax) throw tooLarge('document', this.bytesMax);
    try {
      return utf8.decode(this.content);
    } catch {
      throw new Fault('input.encoding', `the bytes are not valid UTF-8: ${encodingAdvice}`);
    }
  }
}

export function readable(record: InputRecord): JsonObject | undefined {
  try {
    return record.document();
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}
