import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify as stringifyRows } from 'csv-stringify/sync';
import { isObject, type Json, type JsonObject } from '../../value/json.js';
import { LineSplitter } from '../input/lines.js';
import type { OutputWriter } from '../write.js';
import { BufferedSink } from './buffered.js';
import { toCell, toHeader } from './cell.js';
import { type Sink, writingTo } from './sink.js';

/** A row as it waits in the spool. It has no cells for columns that were first seen after it. */
type SpooledRow = [error: string, cells: (string | null)[]];

export function openTableWriter(sink: Sink, delimiter: string, spoolFolder: string): Promise<OutputWriter> {
  const spoolName = `a temporary file in ${spoolFolder}`;
  return writingTo(spoolName, async () => {
    const path = join(spoolFolder, `.millrace-${randomUUID()}.rows`);
    const spoolFile = await open(path, 'wx+', 0o600);
    // With no name it goes when the process does, however that ends.
    await unlink(path);
    return new TableWriter(sink, delimiter, spoolFile, spoolName);
  });
}

/** Writes CSV or TSV. The last document can still add a column, so rows are spooled until `finish`. */
class TableWriter implements OutputWriter {
  private readonly columns = new Map<string, number>();
  private readonly spool: BufferedSink;
  private readonly output: BufferedSink;

  constructor(
    sink: Sink,
    private readonly delimiter: string,
    private readonly spoolFile: FileHandle,
    spoolName: string,
  ) {
    this.output = new BufferedSink(sink);
    this.spool = new BufferedSink({
      write: (bytes) => writingTo(spoolName, () => spoolFile.writeFile(bytes)),
      finish: () => spoolFile.close(),
      discard: () => spoolFile.close(),
    });
  }

  write(document: Json): boolean {
    return this.addRow(isObject(document) ? document : { value: document }, '');
  }

  writeFailed(cells: JsonObject, error: string): boolean {
    return this.addRow(cells, error);
  }

  flush(): Promise<void> {
    return this.spool.flush();
  }

  async finish(): Promise<void> {
    await this.spool.flush();
    const { delimiter } = this;
    // Readers guess the delimiter from the header, so it shows no other one outside quotes.
    this.output.add(stringifyRows([toHeader(this.columns.keys())], { delimiter, quoted_match: /[,;|\t]/ }));
    const rows: string[][] = [];
    const lines = new LineSplitter(Infinity, ({ content }) => rows.push(this.widen(JSON.parse(content.toString()))));
    for await (const chunk of this.spoolFile.createReadStream({ start: 0 })) {
      lines.push(chunk);
      if (!this.output.add(this.format(rows.splice(0)))) await this.output.flush();
    }
    await this.spool.finish();
    await this.output.finish();
  }

  discard(): Promise<void> {
    return this.spool.discard().finally(() => this.output.discard());
  }

  private addRow(members: JsonObject, error: string): boolean {
    const cells: string[] = [];
    for (const [key, value] of Object.entries(members)) {
      const column = this.columns.get(key) ?? this.columns.size;
      this.columns.set(key, column);
      cells[column] = toCell(value);
    }
    return this.spool.add(`${JSON.stringify([toCell(error), cells] satisfies SpooledRow)}\n`);
  }

  private widen([error, cells]: SpooledRow): string[] {
    const row: string[] = [];
    for (let column = 0; column < this.columns.size; column++) row.push(cells[column] ?? '');
    row.push(error);
    return row;
  }

  private format(rows: string[][]): string {
    const { delimiter } = this;
    // Where semicolons divide cells, a spreadsheet would otherwise find a formula after one.
    const options = { delimiter, quoted_match: ';' };
    if (!rows.some(isBlank)) return stringifyRows(rows, options);
    // Readers skip a row of only delimiters, so one quoted cell marks it as a document.
    return rows
      .map((row) =>
        isBlank(row) ? `${[`"${row[0]}"`, ...row.slice(1)].join(delimiter)}\n` : stringifyRows([row], options),
      )
      .join('');
  }
}

function isBlank(row: string[]): boolean {
  return row.every((cell) => /^ *$/.test(cell));
}
