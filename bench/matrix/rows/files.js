import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { docxOf, pdfOf } from '../../../scripts/sample-files.js';
import { documentOf } from '../../workload/documents.js';
import { fileOf } from '../../workload/replies.js';

const squeeze = (text) => text.replace(/\s/g, '');
const nameOf = (id, ending) => `${String(id).padStart(7, '0')}.${ending}`;
const linesOf = (text) => text.match(/.{1,90}/g);

export async function countRecords(bytes) {
  const { parse } = await import('csv-parse/sync');
  return parse(bytes).length - 1;
}

/** A row whose documents are files, and whose output is their path and one `value`. */
const onFiles = (label, count, step, value, settings) => ({
  ...{ label, count, from: 'folder', inFlight: 1 },
  steps: [{ id: 'only', ...step }],
  output: { path: '${doc.path}', value },
  ...settings,
});

/** `read` calls the library that Millrace does. */
const extracting = (ending, count, write, read) =>
  onFiles(
    `\`extract\` from ${ending.toUpperCase()}, 10 KB of text`,
    count,
    { extract: { file: '${doc.file}' } },
    '${steps.only.text}',
    {
      size: 10_000,
      document(id, size) {
        const { text } = documentOf(id, size);
        return { path: nameOf(id, ending), text, content: write(linesOf(text)) };
      },
      work: async ({ path, content }) => ({ path, value: await read(content) }),
      expected: ({ path, text }, { value }) => ({ path, value: squeeze(value) === squeeze(text) ? value : text }),
    },
  );

let pdfReader;

/** PDF.js needs what Millrace's own reader supplies for it. */
function loadPdfReader() {
  pdfReader ??= import('esbuild').then(async ({ transform }) => {
    const source = readFileSync(new URL('../../../src/steps/extract/newer-built-ins.ts', import.meta.url));
    await import(`data:text/javascript,${encodeURIComponent((await transform(source, { loader: 'ts' })).code)}`);
    return import('unpdf');
  });
  return pdfReader;
}

const pagesOf = (lines) =>
  Array.from({ length: Math.ceil(lines.length / 60) }, (_, at) => lines.slice(at * 60, at * 60 + 60));

const fetching = (label, count, size) => ({
  ...{ label, count, size, inFlight: 64 },
  document: (id, records) => ({ id, records }),
  steps: [{ id: 'get', fetch: { service: 'stub', path: '/files/${doc.records}/${doc.id}.csv' } }],
  output: { key: '${steps.get.$blob}' },
  work: async ({ id, records }, io) => ({ key: hash('sha256', await io.get(`/files/${records}/${id}.csv`)) }),
});

export const fileRows = {
  'in-folder': onFiles('A folder of small files in', 800, { set: '${doc.file.$blob}' }, '${steps.only}', {
    document: (id) => ({ path: nameOf(id, 'txt'), content: documentOf(id).text }),
    work: ({ path, content }) => ({ path, value: hash('sha256', content) }),
  }),
  'fetch-small': fetching('`fetch` of 3 KB', 500, 100),
  'fetch-large': fetching('`fetch` of 3 MB', 40, 100_000),
  inspect: onFiles(
    '`inspect` of 1,000 CSV records',
    200,
    { inspect: { file: '${doc.file}' } },
    '${steps.only.recordCount}',
    {
      size: 1000,
      document: (id, size) => ({ path: nameOf(id, 'csv'), content: fileOf(`/files/${size}/${id}`), size }),
      work: async ({ path, content }) => ({ path, value: await countRecords(content) }),
      expected: ({ path, size }) => ({ path, value: size }),
    },
  ),
  'extract-pdf': extracting(
    'pdf',
    50,
    (lines) => pdfOf(...pagesOf(lines)),
    async (bytes) => {
      const { extractText } = await loadPdfReader();
      return (await extractText(new Uint8Array(bytes))).text.join('\n');
    },
  ),
  'extract-docx': extracting(
    'docx',
    50,
    (lines) => docxOf(lines.map((line) => `<w:p><w:r><w:t>${line}</w:t></w:r></w:p>`).join('')),
    async (buffer) => (await (await import('mammoth')).extractRawText({ buffer })).value,
  ),
  'extract-html': extracting(
    'html',
    200,
    (lines) => lines.map((line) => `<p>${line}</p>`).join('\n'),
    async (bytes) => (await import('html-to-text')).convert(bytes.toString(), { wordwrap: false }),
  ),
};
