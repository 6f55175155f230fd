import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import type { Json, JsonObject } from '../value/json.js';
import { stringify } from '../value/stringify.js';
import { BufferedSink } from './output/buffered.js';
import { openFile } from './output/file.js';
import { gzipSink, type Sink, streamSink } from './output/sink.js';

export { OutputError } from './output/sink.js';

export interface OutputWriter {
  /** Buffers; returns false when the caller should `await flush()`. */
  write(document: Json): boolean;
  /** A failed document. JSON ignores it; CSV keeps the row, with `error`. */
  writeFailed(cells: JsonObject, error: string): boolean;
  flush(): Promise<void>;
  /** Syncs and puts the file in place whole. If this fails, `discard` cleans up. */
  finish(): Promise<void>;
  /** Removes temporary files; leaves any earlier file at that path untouched. */
  discard(): Promise<void>;
}

export interface OutputOptions {
  /** Part of the temporary file's name, so that a run replaces its own leftovers and nobody else's. */
  tag: string;
  /** Overrides the extension, though `.gz` still compresses. */
  format?: 'jsonl';
}

/** Rejects with an OutputError if the target cannot be written. A stream is never ended. */
export async function openOutput(
  target: string | NodeJS.WritableStream,
  options: OutputOptions,
): Promise<OutputWriter> {
  if (typeof target !== 'string') return jsonLinesWriter(streamSink(target));
  const [, extension, gz] = /(?:\.(csv|tsv|json))?(\.gz)?$/.exec(target.toLowerCase()) ?? [];
  const format = options.format ?? extension;
  const file = await openFile(target, options.tag);
  try {
    const sink = gz ? await gzipSink(file) : file;
    if (format === 'json') return jsonArrayWriter(sink);
    if (format !== 'csv' && format !== 'tsv') return jsonLinesWriter(sink);
    const { openTableWriter } = await import('./output/table.js');
    // Beside the output where possible, since the system's temporary folder is often held in memory.
    const spoolFolder = file.temporaryPath === undefined ? tmpdir() : dirname(file.temporaryPath);
    return await openTableWriter(sink, format === 'csv' ? ',' : '\t', spoolFolder);
  } catch (error) {
    await file.discard();
    throw error;
  }
}

function jsonLinesWriter(sink: Sink): OutputWriter {
  const output = new BufferedSink(sink);
  return {
    write: (document) => output.add(`${stringify(document)}\n`),
    writeFailed: () => true,
    flush: () => output.flush(),
    finish: () => output.finish(),
    discard: () => output.discard(),
  };
}

function jsonArrayWriter(sink: Sink): OutputWriter {
  const output = new BufferedSink(sink);
  let empty = true;
  return {
    write(document) {
      const text = `${empty ? '[' : ','}\n${stringify(document)}`;
      empty = false;
      return output.add(text);
    },
    writeFailed: () => true,
    flush: () => output.flush(),
    finish() {
      output.add(empty ? '[]\n' : '\n]\n');
      return output.finish();
    },
    discard: () => output.discard(),
  };
}
