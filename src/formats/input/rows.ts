import { parse } from 'csv-parse/sync';
import {
  carriageReturn,
  Damage,
  lineFeed,
  quote,
  type Span,
  SpanBuilder,
  type Splitter,
  space,
  tab,
} from './splitter.js';

export interface Dialect {
  /** One ASCII character. A table with a single column has none. */
  delimiter: string | undefined;
  /** Whether spaces after a delimiter are only layout, as in `id, text`. */
  padded: boolean;
}

/**
 * One span for each row from `firstLine` on. Rows are found here rather than by csv-parse's stream, which cannot go on
 * after a row that is too large, nor skip a row without parsing it.
 */
export class RowSplitter implements Splitter {
  line = 1;
  private readonly builder: SpanBuilder;
  private state: 'cellStart' | 'plain' | 'quoted' | 'afterQuote' = 'cellStart';
  private rowLine = 1;
  private quoteLine = 1;
  private afterCarriageReturn = false;

  constructor(
    private readonly dialect: Dialect,
    private readonly firstLine: number,
    bytesMax: number,
    private readonly onSpan: (span: Span) => void,
  ) {
    this.builder = new SpanBuilder(bytesMax);
  }

  push(chunk: Buffer): void {
    const delimiter = this.dialect.delimiter?.charCodeAt(0) ?? -1;
    let { state } = this;
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === lineFeed || byte === carriageReturn) {
        const followsReturn = at === 0 ? this.afterCarriageReturn : chunk[at - 1] === carriageReturn;
        if (byte === carriageReturn || !followsReturn) this.line++;
        if (state === 'quoted') continue;
        this.emit(chunk.subarray(start, at));
        start = at + 1;
        state = 'cellStart';
      } else if (state === 'quoted') {
        if (byte === quote) state = 'afterQuote';
      } else if (byte === delimiter) {
        state = 'cellStart';
      } else if (state === 'cellStart') {
        if (byte === quote && this.line >= this.firstLine) {
          state = 'quoted';
          this.quoteLine = this.line;
        } else if (byte !== space || !this.dialect.padded) {
          state = 'plain';
        }
      } else if (state === 'afterQuote') {
        // Within a line a stray quote is just text. Across lines, it may have opened another row's cell.
        if (byte !== quote && this.line > this.quoteLine) throw this.unclosed(`before the quote on line ${this.line}`);
        state = byte === quote ? 'quoted' : 'plain';
      }
    }
    this.builder.add(chunk.subarray(start));
    this.state = state;
    if (chunk.length > 0) this.afterCarriageReturn = chunk[chunk.length - 1] === carriageReturn;
  }

  end(): void {
    if (this.state === 'quoted') throw this.unclosed('before the end of the file');
    this.emit();
  }

  private emit(lastPiece?: Buffer): void {
    const span = this.builder.finish(this.rowLine, lastPiece);
    this.rowLine = this.line;
    if (span.line >= this.firstLine && !isBlank(span, this.dialect)) this.onSpan(span);
  }

  private unclosed(where: string): Damage {
    const fix = 'Close it, and write each quote inside a quoted cell twice ("")';
    return new Damage(`a quote opens a cell and is not closed ${where}. ${fix}`, this.quoteLine);
  }
}

/** Spreadsheets save an empty row as delimiters, some with every cell quoted. A lone `""` is a deliberate cell. */
function isBlank({ content, bytes }: Span, { delimiter }: Dialect): boolean {
  if (bytes > content.length) return false;
  const separator = delimiter?.charCodeAt(0);
  if (!content.every((byte) => byte === separator || byte === quote || byte === space || byte === tab)) return false;
  const text = content.toString();
  const cells = delimiter === undefined ? [text] : text.split(delimiter);
  return !text.includes('"') || (cells.length > 1 && cells.every((cell) => cell.trim() === '""'));
}

/** The cells of one row. Throws a CsvError where its quotes make no sense. */
export function splitCells(row: string, { delimiter, padded }: Dialect): string[] {
  // No row has a line break outside quotes, so that delimiter leaves a single column whole.
  const separator = delimiter ?? '\r';
  if (!padded && !row.includes('"')) return row.split(separator);
  return parse(row, { delimiter: separator, record_delimiter: '\n', relax_quotes: true, ltrim: padded })[0] ?? [];
}

/** As `splitCells`, but makes do with a row that is damaged or cut short. */
export function splitCellsLoosely(row: Buffer, dialect: Dialect): string[] {
  const text = row.toString();
  try {
    return splitCells(text, dialect);
  } catch {
    return dialect.delimiter === undefined ? [text] : text.split(dialect.delimiter);
  }
}
