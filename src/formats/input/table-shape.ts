import type { ReadOptions } from '../read.js';
import { type Dialect, RowSplitter, splitCellsLoosely } from './rows.js';
import { Damage } from './splitter.js';

export interface TableShape extends Dialect {
  headerLine: number;
  /** Whether empty cells past the last column are harmless, rather than the sign of a shifted row. */
  trailingDelimiters: boolean;
}

interface Row {
  line: number;
  cells: string[];
}

/** The first rows as one delimiter splits them. */
interface Sample {
  delimiter: string;
  rows: Row[];
  /** The commonest number of cells above one, and how many rows have it. */
  width: number;
  rowsOfWidth: number;
}

/** In a tie the earlier wins: commas turn up inside cells far more often than tabs and semicolons do. */
const delimiters = ['\t', ';', ',', '|'];
const sampleRows = 50;
const titleRowsMax = 10;

/** Works out the delimiter and the header's line from the start of the file. */
export function detectShape(head: Buffer, options: ReadOptions): TableShape {
  const declared = /^"?sep=([^\r\n"])"?[,;\t]*[\r\n]/i.exec(head.toString('latin1', 0, 1024))?.[1];
  const given = readDelimiter(options.delimiter ?? declared) ?? (options.format === 'tsv' ? '\t' : undefined);
  const firstLine = options.headerLine ?? (declared === undefined ? 1 : 2);
  const headerKnown = options.headerLine !== undefined;
  const sample = (given === undefined ? delimiters : [given])
    .map((delimiter) => takeSample(head, delimiter, firstLine))
    .reduce((best, next) => (score(next, headerKnown) > score(best, headerKnown) ? next : best));
  const [header, ...rows] = sample.rows.slice(headerKnown ? 0 : countTitleRows(sample));
  if (header === undefined) {
    return { delimiter: sample.delimiter, padded: false, headerLine: firstLine, trailingDelimiters: true };
  }
  const width = header.cells.length;
  return {
    delimiter: width > 1 ? sample.delimiter : given,
    padded: width > 1 && sample.delimiter !== '\t' && header.cells.slice(1).every((cell) => cell.startsWith(' ')),
    headerLine: header.line,
    trailingDelimiters: !rows.some(({ cells }) => cells.length === width && cells.at(-1) === ''),
  };
}

function readDelimiter(spelling: string | undefined): string | undefined {
  if (spelling === 'tab' || spelling === '\\t') return '\t';
  if (spelling === undefined || /^[^"\r\n\x80-\uffff]$/.test(spelling)) return spelling;
  throw new Damage(`the delimiter must be one ASCII character other than a quote, or "tab", not "${spelling}"`);
}

function takeSample(head: Buffer, delimiter: string, firstLine: number): Sample {
  const dialect = { delimiter, padded: false };
  const rows: Row[] = [];
  const splitter = new RowSplitter(dialect, firstLine, head.length, ({ line, content }) => {
    if (rows.length < sampleRows) rows.push({ line, cells: splitCellsLoosely(content, dialect) });
  });
  try {
    splitter.push(head);
    splitter.end();
  } catch (error) {
    // A wrong delimiter or the end of the sample causes this too. Real damage is reported when it is read.
    if (!(error instanceof Damage)) throw error;
  }
  const sample = { delimiter, rows, width: 1, rowsOfWidth: 0 };
  for (const width of new Set(rows.map(({ cells }) => cells.length))) {
    const rowsOfWidth = rows.filter(({ cells }) => cells.length === width).length;
    if (width > 1 && rowsOfWidth > sample.rowsOfWidth) Object.assign(sample, { width, rowsOfWidth });
  }
  return sample;
}

function score({ rows, rowsOfWidth }: Sample, headerKnown: boolean): number {
  const splitsFirstRow = (rows[0]?.cells.length ?? 0) > 1;
  if (!splitsFirstRow) return headerKnown ? 0 : rowsOfWidth;
  // The half makes up for a header that lacks its rows' trailing delimiter, and then breaks ties.
  return rowsOfWidth + 1.5;
}

/** How many rows stand above the header. Throws where that cannot be told, since a guess could lose a record. */
function countTitleRows({ rows, width }: Sample): number {
  const [first, second] = rows;
  if (first === undefined || second === undefined) return 0;
  const wordy = /\S\s+\S/.test(first.cells.join(','));
  const tableStart = rows.findIndex((row) => row.cells.length >= width && !isLoneCell(row));
  const candidate = rows[tableStart];
  if (candidate === undefined || tableStart === 0 || tableStart > titleRowsMax) {
    const setApart = second.line > first.line + 1 && rows[2]?.line === second.line + 1;
    if (wordy && setApart && isLoneCell(first) && areNames(second)) throw unsure(first, second);
    return 0;
  }
  const table = rows.slice(tableStart);
  const regular = table.length > 1 && table.filter(({ cells }) => cells.length === width).length >= 0.75 * table.length;
  if (!regular) return 0;
  const allLone = rows.slice(0, tableStart).every(isLoneCell);
  if (areNames(candidate) && (allLone || candidate.cells.at(-1) !== '')) {
    const setApart = candidate.line > (rows[tableStart - 1] as Row).line + 1;
    if (setApart || (allLone && wordy && width > 2)) return tableStart;
    throw unsure(first, candidate);
  }
  if (first.cells.length === 1) throw unsure(first, candidate);
  return 0;
}

/** A title, which a spreadsheet pads with delimiters to the table's width. */
function isLoneCell({ cells }: Row): boolean {
  return cells.slice(1).every((cell) => cell.trim() === '');
}

function areNames({ cells }: Row): boolean {
  const names = cells.slice(0, cells.findLastIndex((cell) => cell !== '') + 1);
  return new Set(names).size === names.length && names.every((name) => /^\S/.test(name) && /\p{L}/u.test(name));
}

function unsure(first: Row, candidate: Row): Damage {
  const cause = `this could be the header, or a title above a header on line ${candidate.line}`;
  return new Damage(`${cause}. Pass --header-line ${first.line} or --header-line ${candidate.line}`, first.line);
}
