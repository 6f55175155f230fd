import { createWriteStream, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip, gunzipSync } from 'node:zlib';
import { documentOf } from './documents.js';

const jsonLines = {
  record: (document) => `${JSON.stringify(document)}\n`,
  parse: (text) => text.split('\n').flatMap((line) => (line ? JSON.parse(line) : [])),
};

function table(delimiter) {
  const line = (cells) => `${cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(delimiter)}\n`;
  return {
    record: (document, id) => (id === 0 ? line(Object.keys(document)) : '') + line(Object.values(document)),
    async parse(text) {
      const { parse } = await import('csv-parse/sync');
      return parse(text, { columns: true, delimiter, bom: true }).map(({ error, ...row }) => (error ? { error } : row));
    },
  };
}

/** By the ending of a file's name. */
const formats = {
  jsonl: jsonLines,
  'jsonl.gz': { ...jsonLines, gzipped: true },
  // As Python prints a whole float, which JavaScript would spell otherwise.
  'floats.jsonl': { ...jsonLines, record: (document) => jsonLines.record(document).replace(/(?<=,\d+)(?=,)/g, '.0') },
  json: {
    head: '[\n',
    record: (document, id) => (id > 0 ? ',\n' : '') + JSON.stringify(document),
    tail: '\n]\n',
    parse: JSON.parse,
  },
  csv: table(','),
  tsv: table('\t'),
  'utf16.csv': { ...table(','), head: '\ufeff', encoding: 'utf16le' },
};

/** Writes `count` documents into `folder` and returns their path. Those of the format `folder` are `{path, content}`. */
export async function writeInput(folder, count, { format = 'jsonl', document = documentOf, name = 'documents' } = {}) {
  const file = join(folder, `${name}.${format}`);
  if (format === 'folder') {
    mkdirSync(file);
    for (let id = 0; id < count; id++) {
      const { path, content } = document(id);
      writeFileSync(join(file, path), content);
    }
    return file;
  }
  const { head = '', record, tail = '', gzipped, encoding } = formats[format];
  function* blocks() {
    let block = head;
    for (let id = 0; id < count; id++) {
      block += record(document(id), id);
      if (block.length < 1 << 20) continue;
      yield Buffer.from(block, encoding);
      block = '';
    }
    yield Buffer.from(block + tail, encoding);
  }
  // Flushed now, or the first sync of the timed run would pay for it.
  await pipeline(blocks, ...(gzipped ? [createGzip()] : []), createWriteStream(file, { flush: true }));
  return file;
}

/** Reads them all at once. */
export async function readDocuments(file, format) {
  if (format === 'folder') return readdirSync(file).map((path) => ({ path, content: readFileSync(join(file, path)) }));
  const { parse, gzipped, encoding } = formats[format];
  const bytes = readFileSync(file);
  return parse((gzipped ? gunzipSync(bytes) : bytes).toString(encoding));
}
