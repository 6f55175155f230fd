import { chosen } from '../harness/options.js';
import { documentOf } from '../workload/documents.js';
import { apiRows } from './rows/api.js';
import { edgeRows } from './rows/edges.js';
import { fileRows } from './rows/files.js';
import { formatRows } from './rows/formats.js';
import { shapeRows } from './rows/shapes.js';
import { stepRows } from './rows/steps.js';

/**
 * A row has:
 * - `label`; `count` documents, each `document(id, size)`; and a `size`, if its documents can grow;
 * - the pipeline's `steps`, perhaps its `output`, and `stepsEach(size)` where a document takes more than are listed;
 * - `work(document, io)`, which does the same in plain code. With real I/O it is the run that stores nothing, and with
 *   imagined I/O it says what the output must be, unless `expected(document, found)` does;
 * - `from` and `to`, its files' formats, or else `drive`, which takes the documents through a server.
 */
const defaults = { from: 'jsonl', to: 'jsonl', document: documentOf, inFlight: 256 };

export const rows = Object.fromEntries(
  Object.entries({ ...formatRows, ...stepRows, ...fileRows, ...shapeRows, ...apiRows, ...edgeRows }).map(
    ([name, row]) => [name, { name, ...defaults, stepsEach: () => row.steps.length, ...row }],
  ),
);

const groupOf = (name) => name.split('-')[0];

/** Each of `names` is a row's, or the first word of several. */
export function chooseRows(names) {
  const known = Object.keys(rows);
  chosen('row', names, [...new Set([...known.map(groupOf), ...known])]);
  return Object.values(rows).filter(({ name }) => names.includes(name) || names.includes(groupOf(name)));
}
