import type { ReadOptions } from '../read.js';
import { type Dialect, RowSplitter, splitCellsLoosely } from './rows.js';
import { Damage } from './splitter.js';
import { countTitleRows, type Row } from './title.js';

export interface TableShape extends Dialect {
  headerLine: number;
  /** Whether empty cells past the last column are harmless, rather than the sign of a shifted row. */
  trailingDelimiters: boolean;
}

interface SampleRow extends Row {
  wellQuoted: boolean;
}

/** The first rows as one delimiter splits them. */
interface Sample {
  delimiter: string;
  rows: SampleRow[];
  /** The commonest number of cells above one. */
  width: number;
}

/** In a tie the earlier wins: commas turn up inside cells far more often than tabs and semicolons do. */
const delimiters = ['\t', ';', ',', '|'];
const sampleRows = 50;

/** Works out the delimiter and the header's line from the start of the file. */
export function detectShape(head: Buffer, options: ReadOptions): TableShape {
  const declared = /^"?sep=([^\r\n"])"?[,;\t]*[\r\n]/i.exec(head.toString('latin1', 0, 1024))?.[1];
  const given = readDelimiter(options.delimiter ?? declared) ?? (options.format === 'tsv' ? '\t' : undefined);
  const firstLine = options.headerLine ?? (declared === undefined ? 1 : 2);
  const headerKnown = options.headerLine !== undefined;
  const sample = (given === undefined ? delimiters : [given])
    .map((delimiter) => takeSample(head, delimiter, firstLine))
    .reduce((best, next) => (score(next, headerKnown) > score(best, headerKnown) ? next : best));
  const [header, ...rows] = sample.rows.slice(headerKnown ? 0 : countTitleRows(sample.rows, sample.width));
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
  const rows: SampleRow[] = [];
  const boundary = `\\x${Buffer.from(delimiter).toString('hex')}`;
  const quotedCells = new RegExp(`(?:^|${boundary}) ?(?:"[^"]*")+(?=${boundary}|$)`, 'g');
  const splitter = new RowSplitter(dialect, firstLine, head.length, ({ line, content }) => {
    if (rows.length === sampleRows) return;
    const wellQuoted = !content.toString().replace(quotedCells, '').includes('"');
    rows.push({ line, cells: splitCellsLoosely(content, dialect), wellQuoted });
  });
  try {
    splitter.push(head);
    splitter.end();
  } catch (error) {
    // A wrong delimiter or the end of the sample causes this too. Real damage is reported when it is read.
    if (!(error instanceof Damage)) throw error;
  }
  const widths = rows.map(({ cells }) => cells.length).filter((width) => width > 1);
  const count = (width: number) => widths.filter((other) => other === width).length;
  return { delimiter, rows, width: widths.reduce((best, next) => (count(next) > count(best) ? next : best), 1) };
}

/** The right delimiter gives rows of one width, with quotes only around whole cells, and usually splits the first. */
function score({ rows, width }: Sample, headerKnown: boolean): number {
  const [first, second] = rows;
  if (first === undefined || width === 1 || (headerKnown && first.cells.length === 1)) return 0;
  const fitting = rows.filter(({ cells }) => cells.length === width);
  const share = fitting.reduce((sum, { wellQuoted }) => sum + (wellQuoted ? 1 : 0.5), 0) / rows.length;
  const startsTable = first.cells.length > 1 && first.wellQuoted && (!second || second.line === first.line + 1);
  return share + (startsTable ? 0.3 : 0);
}
