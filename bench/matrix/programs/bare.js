// A row from file to file, all in memory.
import { mapAsClients } from '../../harness/clients.js';
import { readDocuments, writeInput } from '../../workload/input.js';
import { realIo } from '../io.js';
import { rows } from '../rows.js';
import { report, settings } from './timed.js';

const row = rows[settings.row];
// A stub that answers at once is served best by few connections.
const io = realIo(settings.stubUrl, row.service ? row.inFlight : 64);

await report(async () => {
  const documents = await readDocuments(settings.input, row.from);
  const outputs = (await mapAsClients(row.inFlight, documents, (document) => row.work(document, io))).flat();
  await writeInput('.', outputs.length, { name: 'out', format: row.to, document: (at) => outputs[at] });
});
