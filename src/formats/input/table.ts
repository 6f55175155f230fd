import { isUtf8 } from 'node:buffer';
import { Fault } from '../../value/fault.js';
import { type JsonObject, putMember } from '../../value/json.js';
import type { ReadOptions } from '../read.js';
import { encodingAdvice, type InputRecord, TextRecord } from './record.js';
import { RowSplitter, splitCells, splitCellsLoosely } from './rows.js';
import { Damage, type Span, type Splitter } from './splitter.js';
import { detectShape, type TableShape } from './table-shape.js';

const headerBytesMax = 1024 * 1024;

interface Table {
  shape: TableShape;
  header: Buffer | undefined;
  columns: { key: string; named: boolean }[];
  /** The cells that a row must have: up to the last column with a name. */
  widthMin: number;
  bytesMax: number;
}

/** Reads CSV and TSV. `guessed` means that nothing but its content says the file is a table. */
export function createTableSplitter(
  head: Buffer,
  options: ReadOptions,
  guessed: boolean,
  emit: (record: InputRecord) => void,
): Splitter {
  const shape = detectShape(head, options);
  let table: Table | undefined;
  const rows = new RowSplitter(shape, shape.headerLine, Math.max(options.documentBytes, headerBytesMax), (span) => {
    if (table === undefined) {
      table = readHeader(span, shape, options, guessed);
      options.onColumns?.(table.columns.map(({ key }) => key));
    }
    if (span.content !== table.header && !repeatsHeader(span, table)) emit(new RowRecord(span, table));
  });
  return {
    get line() {
      return rows.line;
    },
    push: (chunk) => rows.push(chunk),
    end() {
      rows.end();
      if (table === undefined && options.headerLine !== undefined && head.length > 0) {
        throw new Damage('the file has no row here or later. Correct --header-line', options.headerLine);
      }
    },
  };
}

function readHeader({ content, bytes, line }: Span, shape: TableShape, options: ReadOptions, guessed: boolean): Table {
  const refuse = (message: string) => new Damage(message, line);
  if (bytes > headerBytesMax) throw refuse('this is too long to be a header. Start the file with the column names');
  if (!isUtf8(content) && !options.anyHeader) throw refuse(`the header is not valid UTF-8: ${encodingAdvice}`);
  const names = splitCellsLoosely(content, shape).map((name) => name.trim());
  if (guessed && names.length === 1 && /[\s<]/.test(names.join())) {
    throw refuse('this is neither JSON nor a row of column names. If it names a single column, pass --format csv');
  }
  if (options.headerLine === undefined && looksLikeData(names)) {
    if (!options.anyHeader)
      throw refuse(`this looks like data, not column names. Add a header, or pass --header-line ${line} if it is one`);
    const columns = names.map((_cell, index) => ({ key: `column${index + 1}`, named: true }));
    return { shape, header: undefined, columns, widthMin: columns.length, bytesMax: options.documentBytes };
  }
  const taken = new Set(names);
  const seen = new Set<string>();
  const columns = names.map((name, index) => {
    const repeated = name !== '' && seen.has(name);
    if (repeated && !options.anyHeader) throw refuse(`two columns are named "${name}". Rename one of them`);
    let key = repeated ? `${name}${index + 1}` : name || `column${index + 1}`;
    while (key !== name && taken.has(key)) key += '_';
    seen.add(name);
    taken.add(key);
    return { key, named: name !== '' };
  });
  const widthMin = columns.findLastIndex(({ named }) => named) + 1;
  return { shape, header: content, columns, widthMin, bytesMax: options.documentBytes };
}

/** Rows tend to start with an id or a date. Our own output, known by its last column, puts numeric keys first. */
function looksLikeData(names: string[]): boolean {
  return /^[+-]?\d[\d.,:/ -]*$/.test(names[0] ?? '') && names.at(-1) !== 'error';
}

/** Files joined with `cat` repeat their header. In a single column the same text could be a value. */
function repeatsHeader({ content }: Span, { header, widthMin }: Table): boolean {
  return widthMin > 1 && content.length === header?.length && content.equals(header);
}

/** As `\xe9`. Decoding would turn them all into U+FFFD, and lose what they were. */
function spellInvalidBytes(row: Buffer): Buffer {
  const spelled = row.toString('latin1').replace(/[\x80-\xff]+/g, (run) => {
    const bytes = Buffer.from(run, 'latin1');
    return isUtf8(bytes) ? run : bytes.toString('hex').replace(/../g, '\\x$&');
  });
  return Buffer.from(spelled, 'latin1');
}

class RowRecord extends TextRecord {
  constructor(
    span: Span,
    private readonly table: Table,
  ) {
    super(span, table.bytesMax);
  }

  document(): JsonObject {
    const { shape, columns, widthMin } = this.table;
    const cells = this.split(this.text());
    if (cells.length < widthMin) {
      throw new Fault('input.columns', `the row has fewer cells than the header's ${widthMin}`);
    }
    if (cells.slice(columns.length).some((cell) => cell !== '' || !shape.trailingDelimiters)) {
      const fix = 'put quotes around a cell that holds the delimiter';
      throw new Fault('input.columns', `the row has more cells than the header's ${columns.length}: ${fix}`);
    }
    return this.byColumn(cells);
  }

  cells(): JsonObject {
    const { shape, columns } = this.table;
    try {
      return this.document();
    } catch {
      const cells = splitCellsLoosely(spellInvalidBytes(this.kept()), shape);
      // What has no column stays in the last one, where it is at least seen.
      if (cells.length > columns.length) cells.push(cells.splice(columns.length - 1).join(shape.delimiter));
      return this.byColumn(cells);
    }
  }

  private split(row: string): string[] {
    try {
      return splitCells(row, this.table.shape);
    } catch {
      throw new Fault('input.quotes', 'the row has a stray quote: write each quote inside a quoted cell twice ("")');
    }
  }

  private byColumn(cells: string[]): JsonObject {
    const document: JsonObject = {};
    for (const [index, { key, named }] of this.table.columns.entries()) {
      const cell = cells[index];
      if (cell !== undefined && (named || cell !== '')) putMember(document, key, cell);
    }
    return document;
  }
}
