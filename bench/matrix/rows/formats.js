// One cheap step, so that reading and writing are most of the work.
import { documentOf } from '../../workload/documents.js';

const marking = {
  count: 10_000,
  // Every cell of a table is text.
  document: (id) => ({ ...documentOf(id), id: `${id}` }),
  steps: [{ id: 'head', set: '${doc.text.slice(0, 20)}', into: 'head' }],
  work: (doc) => ({ ...doc, head: doc.text.slice(0, 20) }),
};

const row = (label, settings) => ({ ...marking, label, ...settings });

export const formatRows = {
  'in-jsonl': row('JSON Lines in and out, one `set`'),
  'in-json': row('A JSON array in', { from: 'json' }),
  'in-gzip': row('gzip in', { from: 'jsonl.gz' }),
  'in-csv': row('CSV in', { from: 'csv' }),
  'in-tsv': row('TSV in', { from: 'tsv' }),
  'in-utf16': row('CSV in UTF-16 in', { from: 'utf16.csv' }),
  'in-pipe': row('Standard input to standard output', { piped: true }),
  'out-json': row('A JSON array out', { to: 'json' }),
  'out-gzip': row('gzip out', { to: 'jsonl.gz' }),
  'out-csv': row('CSV out', { to: 'csv' }),
  'out-tsv': row('TSV out', { to: 'tsv' }),
};
