import type { ReadOptions } from '../read.js';
import { carriageReturn, Damage, lineFeed } from './splitter.js';

export type Layout =
  | { kind: 'lines'; newline: number }
  | { kind: 'values' }
  /** @param guessed Whether neither the file's name nor an option says that it is a table. */
  | { kind: 'table'; guessed: boolean };

const exportIt = 'Export it as CSV or JSON Lines';
const unpackIt = 'Unpack it first; only gzip is read directly';
const notRecords = 'The input must be JSON Lines, JSON, CSV or TSV, unless --format file makes it one document';

const signatures = [
  ['PK\x03\x04', 'a spreadsheet (.xlsx, .ods) or another ZIP archive. Save the sheet as "CSV UTF-8", or unzip it'],
  ['\xd0\xcf\x11\xe0', 'a spreadsheet (.xls) or another Office file. Save the sheet as "CSV UTF-8"'],
  ['%PDF-', `a PDF. ${notRecords}`],
  ['\x89PNG', `a PNG image. ${notRecords}`],
  ['\xff\xd8\xff', `a JPEG image. ${notRecords}`],
  ['PAR1\x15', `a Parquet file. ${exportIt}`],
  ['SQLite format 3\0', `a SQLite database. ${exportIt}`],
  ['\x28\xb5\x2f\xfd', `packed with Zstandard. ${unpackIt}`],
  ['\xfd7zXZ', `packed with xz. ${unpackIt}`],
  ['BZh91AY', `packed with bzip2. ${unpackIt}`],
  ['\xff\xfe\0\0', 'UTF-32 text. Save it as UTF-8'],
] as const;

export function refuseKnownBinary(head: Buffer): void {
  const start = head.toString('latin1', 0, 16);
  const known = signatures.find(([signature]) => start.startsWith(signature));
  if (known) throw new Damage(`this is ${known[1]}`);
}

/** How to split a file, from the options, its name and the start of its text. */
export function detectLayout(head: Buffer, name: string, options: ReadOptions): Layout {
  const text = head.toString().trimStart();
  const [first = '', second = ''] = text
    .split(/[\r\n]/)
    .map((line) => line.trimEnd())
    .filter(Boolean);
  const opensAsJson = /^(?:\[\s*)?\{\s*"/.test(text);
  if (!opensAsJson && looksBinary(first, text.slice(0, 1024))) {
    throw new Damage(`this is binary data, not text. ${notRecords}; for UTF-16 text, pass --encoding utf-16le`);
  }
  const extension = /\.(jsonl|ndjson|json|csv|tsv)(?:\.gz)?$/.exec(name.toLowerCase())?.[1];
  const format = options.format ?? extension ?? options.presumedFormat;
  if (format === 'csv' || format === 'tsv') {
    if (options.format !== undefined || !opensAsJson) return { kind: 'table', guessed: false };
  } else if (format === undefined && text !== '' && !/^[[{]/.test(text) && !isObjectLine(second)) {
    return { kind: 'table', guessed: options.delimiter === undefined && options.headerLine === undefined };
  }
  if (!isOnePerLine(text, first, second, format === 'json')) return { kind: 'values' };
  const classicMac = !text.includes('\n') && /\r\s*\{/.test(text);
  return { kind: 'lines', newline: classicMac ? carriageReturn : lineFeed };
}

/** Cells may hold control characters, but a header does not, and text is not full of them. */
function looksBinary(firstLine: string, sample: string): boolean {
  const countControls = (text: string) => text.match(/[^\t-\r\x20-\uffff]/g)?.length ?? 0;
  return firstLine.includes('\0') || (countControls(sample) > 16 && sample.includes('\ufffd'));
}

/** JSON Lines is chosen where it can be, since only there does a damaged record leave the next one's start certain. */
function isOnePerLine(text: string, first: string, second: string, namedJson: boolean): boolean {
  if (first.startsWith('{')) {
    const continues = /[{[,:]$/.test(first) ? !second.startsWith('{') : /^\s*[,}]/.test(second);
    const laterOneIsIndented = /^\{\r?\n\s+"/m.test(text);
    return !((continues && second !== '') || laterOneIsIndented);
  }
  if (first.startsWith('[')) {
    const opensArrayOfDocuments = /^\[\s*(?:\{|$)/.test(first) && !first.endsWith(']');
    return !opensArrayOfDocuments && (namedJson ? isObjectLine(second) : isOwnLine(second));
  }
  return !namedJson || isObjectLine(second);
}

function isObjectLine(line: string): boolean {
  return line.startsWith('{"');
}

/** Whether a line starts something new instead of continuing an array. */
function isOwnLine(line: string): boolean {
  return /^[^\s,\]]/.test(line);
}
