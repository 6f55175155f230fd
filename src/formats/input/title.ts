import { Damage } from './splitter.js';

export interface Row {
  line: number;
  cells: string[];
}

const titleRowsMax = 10;

/**
 * How many of a table's first rows stand above its header, given the usual number of cells in a row.
 * Throws where that cannot be told, since a wrong guess would lose a record or misname every column.
 */
export function countTitleRows(rows: Row[], width: number): number {
  const [first, second] = rows;
  if (first === undefined || second === undefined) return 0;
  const start = rows.findIndex((row) => row.cells.length >= width && !isLoneCell(row));
  const header = rows[start];
  if (start === 0) {
    if (groupsColumns(first, second) || isSplitTitle(first, second, rows.slice(2))) throw unsure(first, second);
    return 0;
  }
  if (header === undefined || start > titleRowsMax) {
    const other = rivalInSingleColumn(first, rows);
    if (other !== undefined) throw unsure(first, other);
    return 0;
  }
  const table = rows.slice(start);
  const regular = table.length > 1 && table.filter(({ cells }) => cells.length === width).length >= 0.75 * table.length;
  const titles = rows.slice(0, start);
  const worded = titles.every(isLoneCell) && hasWords(first);
  // A trailing delimiter that the first row lacks does not make the second one a header.
  const plausible = areNames(header) && (isLoneCell(first) || header.cells.at(-1) !== '');
  if (regular && plausible) {
    const setApart = header.line > (titles.at(-1) as Row).line + 1;
    if (setApart || titles.every(isComment) || (worded && width > 2)) return start;
  }
  if (regular ? plausible || isLoneCell(first) : plausible && worded && (start === 1 || width > 2)) {
    throw unsure(first, header);
  }
  return 0;
}

/** With one column there is no width to go by, so a possible title is only ever reported. */
function rivalInSingleColumn(first: Row, rows: Row[]): Row | undefined {
  const at = rows.findIndex((row) => row !== first && !isComment(row) && row.cells.join('') !== '');
  const next = rows[at];
  if (next === undefined || !areNames(next) || !hasWords(first)) return undefined;
  const setApart = next.line > first.line + 1 && rows[at + 1]?.line === next.line + 1;
  return setApart || isComment(first) ? next : undefined;
}

/** Merged cells above the real header are saved as a name followed by empty cells. */
function groupsColumns(first: Row, second: Row): boolean {
  const hasGap = filledCells(first).includes('', 1);
  return hasGap && second.cells.length === first.cells.length && second.cells.at(-1) !== '' && areNames(second);
}

/** A title such as "Sales, March" can have the table's width. It shows by its spacing, and by a second row of names. */
function isSplitTitle(first: Row, second: Row, below: Row[]): boolean {
  const spaced = first.cells.slice(1).every((cell) => cell.startsWith(' '));
  if (!spaced || !areNames(second) || isLoneCell(second) || below.length === 0) return false;
  const setApart = second.line > first.line + 1 && below[0]?.line === second.line + 1;
  const headsNumbers = (column: number) => below.every(({ cells }) => /^[+-]?\d[\d.,:/ -]*$/.test(cells[column] ?? ''));
  return setApart || filledCells(second).some((_, column) => headsNumbers(column));
}

/** A title, which a spreadsheet pads with delimiters to the table's width. */
function isLoneCell(row: Row): boolean {
  return filledCells(row).length <= 1;
}

function isComment({ cells }: Row): boolean {
  return cells[0]?.startsWith('# ') ?? false;
}

function hasWords({ cells }: Row): boolean {
  return /\S\s+\S/.test(cells[0] ?? '');
}

function areNames(row: Row): boolean {
  const names = filledCells(row);
  return new Set(names).size === names.length && names.every((name) => /^\S/.test(name) && /\p{L}/u.test(name));
}

function filledCells({ cells }: Row): string[] {
  return cells.slice(0, cells.findLastIndex((cell) => cell.trim() !== '') + 1);
}

function unsure(first: Row, other: Row): Damage {
  const cause = `this could be the header, or a title above a header on line ${other.line}`;
  return new Damage(`${cause}. Pass --header-line ${first.line} or --header-line ${other.line}`, first.line);
}
