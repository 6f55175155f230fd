import { DBOS } from '@dbos-inc/dbos-sdk';
import { referenceSteps } from '../../workload/pipelines.js';
import { stubClient } from './client.js';
import { mapInFlight, settings, timeFileToFile } from './file-to-file.js';

const post = stubClient(settings.stubUrl);

// It returns only the replies, which spares DBOS a second copy of the document.
const annotate = DBOS.registerWorkflow(
  async ({ text }) => {
    const replies = {};
    for (const name of referenceSteps) replies[name] = await DBOS.runStep(() => post(`/${name}`, { text }), { name });
    return replies;
  },
  { name: 'annotate' },
);

DBOS.setConfig({ name: 'bench', systemDatabaseUrl: settings.db, enableOTLP: false, logLevel: 'error' });
await DBOS.launch();
await timeFileToFile((documents) =>
  mapInFlight(documents, async (document) => ({ ...document, ...(await annotate(document)) })),
);
