import { FileBytes, peek } from './input/bytes.js';
import { detectLayout, refuseKnownBinary } from './input/detect.js';
import { toUtf8 } from './input/encoding.js';
import { JsonRecord } from './input/json-record.js';
import { JsonValueSplitter } from './input/json-values.js';
import { LineSplitter } from './input/lines.js';
import type { InputRecord } from './input/record.js';
import { Damage, type Span, type Splitter } from './input/splitter.js';

export type { InputRecord, Original } from './input/record.js';

export type InputFormat = 'jsonl' | 'json' | 'csv' | 'tsv';

export interface InputFile {
  /** A regular file. */
  path: string;
  /** For messages and for its extension; `-` is standard input. */
  name: string;
}

export interface ReadOptions {
  documentBytes: number;
  format?: InputFormat;
  /** One ASCII character; `tab` and `\t` spell a tab. */
  delimiter?: string;
  headerLine?: number;
  /** A TextDecoder label. A byte-order mark overrides it. */
  encoding?: string;
  /** In place of a guess, where neither `format` nor the file's name tells. */
  presumedFormat?: InputFormat;
  /** A JSON record may have a comma before its last brace, or after it. */
  trailingComma?: boolean;
  /** No header is refused: a first row that looks like data is data, and a repeated name gains its position. */
  anyHeader?: boolean;
  /** Hears of a table's columns. */
  onColumns?(names: string[]): void;
}

export interface RecordGroup {
  records: InputRecord[];
  /** How much of the file has been read, from 0 to 1. */
  fraction: number;
}

/** The file as a whole cannot be read, or cannot be read past some line. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

/** Streams a file's records in order. Those that precede a damaged place come before its InputError. */
export async function* readRecords(file: InputFile, options: ReadOptions): AsyncGenerator<RecordGroup> {
  const source = new FileBytes(file.path);
  try {
    for await (const records of splitRecords(source.unpacked(), file.name, options))
      yield { records, fraction: source.fraction };
  } finally {
    await source.close();
  }
}

/** The same for bytes from anywhere. */
export async function* splitRecords(
  source: AsyncIterable<Buffer>,
  name: string,
  options: ReadOptions,
): AsyncGenerator<InputRecord[]> {
  const records: InputRecord[] = [];
  let splitter: Splitter | undefined;
  try {
    const bytes = await peek(source);
    refuseKnownBinary(bytes.head);
    const text = await peek(toUtf8(bytes, options.encoding));
    splitter = await createSplitter(text.head, name, options, (record) => records.push(record));
    for await (const chunk of text.chunks) {
      splitter.push(chunk);
      if (records.length > 0) yield records.splice(0);
    }
    splitter.end();
    if (records.length > 0) yield records.splice(0);
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    if (records.length > 0) yield records;
    const file = name === '-' ? 'standard input' : name;
    const line = error.line ?? splitter?.line;
    const place = line === undefined ? file : `${file}, line ${line}`;
    throw new InputError(`${place}: ${error.message}`, { cause: error.cause });
  }
}

async function createSplitter(
  head: Buffer,
  name: string,
  options: ReadOptions,
  emit: (record: InputRecord) => void,
): Promise<Splitter> {
  const layout = detectLayout(head, name, options);
  if (layout.kind === 'table') {
    const { createTableSplitter } = await import('./input/table.js');
    return createTableSplitter(head, options, layout.guessed, emit);
  }
  const bytesMax = options.documentBytes;
  const onSpan = (span: Span) => emit(new JsonRecord(span, bytesMax, options.trailingComma));
  return layout.kind === 'lines'
    ? new LineSplitter(bytesMax, onSpan, layout.newline)
    : new JsonValueSplitter(bytesMax, onSpan);
}
