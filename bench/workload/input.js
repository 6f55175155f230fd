import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { documentOf } from './documents.js';

const jsonLines = { record: (document) => `${JSON.stringify(document)}\n` };
const formats = {
  jsonl: jsonLines,
  'jsonl.gz': { ...jsonLines, gzipped: true },
  json: { head: '[\n', record: (document, id) => (id > 0 ? ',\n' : '') + JSON.stringify(document), tail: '\n]\n' },
  csv: { head: 'id,text\n', record: ({ id, text }) => `${id},"${text.replaceAll('"', '""')}"\n` },
};

/** Writes `count` documents into `folder` and returns the file's path. */
export async function writeInput(folder, count, { format = 'jsonl', document = documentOf } = {}) {
  const { head = '', record, tail = '', gzipped } = formats[format];
  function* blocks() {
    let block = head;
    for (let id = 0; id < count; id++) {
      block += record(document(id), id);
      if (block.length < 1 << 20) continue;
      yield block;
      block = '';
    }
    yield block + tail;
  }
  const file = join(folder, `documents.${format}`);
  // Flushed now, or the first sync of the timed run would pay for it.
  await pipeline(blocks, ...(gzipped ? [createGzip()] : []), createWriteStream(file, { flush: true }));
  return file;
}
