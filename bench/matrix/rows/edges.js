import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { mapAsClients } from '../../harness/clients.js';
import { familyOf, scripts, seen, small } from '../../workload/families.js';
import { countRecords } from './files.js';
import { reference } from './steps.js';

const module = fileURLToPath(new URL('../../workload/seen-worker.js', import.meta.url));
const orgUUID = 'aaaaaaaa-0000-4000-8000-000000000001';
const families = { size: 1000, document: (id, width) => familyOf(width, id) };

const marking = (label, count, documentWorker, settings) => ({
  ...{ label: `Document Worker: ${label}`, count, document: small, work: seen },
  steps: [{ id: 'seen', documentWorker }],
  ...settings,
});

export const edgeRows = {
  'caf-module': marking('a module', 6000, { module }),
  'caf-script': marking('a script', 2000, { scripts }),
  'caf-family-module': marking('a module, 1,000 subdocuments', 40, { module }, families),
  'caf-family-script': marking('a script, 1,000 subdocuments', 20, { scripts }, families),
  acquisition: {
    ...{ label: 'Data Acquisition: 100 records, from request to data set', count: 200, size: 100 },
    // The edge brings its own pipeline, which downloads, parses, describes and records.
    ...{ steps: reference.steps, stepsEach: () => 4 },
    config: (stub) => ({ edges: { dataAcquisition: {} }, fetch: { allow: [new URL(stub.url).host] } }),
    document: (id, size) => ({ title: `Set ${id}`, path: `/files/${size}/${id}.csv`, size }),
    async work({ title, source }, io) {
      const bytes = await io.get(new URL(source).pathname);
      return { title, recordCount: await countRecords(bytes), key: hash('sha256', bytes) };
    },
    drive: ({ json, stub, documents }) =>
      mapAsClients(32, documents, async ({ title, path }) => {
        const { id } = await json('POST', '/rest/das/requests', { title, source: stub.url + path, orgUUID });
        const isOpen = async () =>
          !['FINISHED', 'ERROR'].includes((await json('GET', `/rest/das/requests/${id}`)).state);
        do await sleep(20);
        while (await isOpen());
        const { _source: set } = await json('GET', `/rest/datasets/${id}`);
        return [set.title, set.recordCount];
      }),
    expected: ({ title, size }) => [title, size],
  },
};
