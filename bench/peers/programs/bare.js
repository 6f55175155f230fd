import { referenceSteps } from '../../workload/pipelines.js';
import { stubClient } from './client.js';
import { mapInFlight, settings, timeFileToFile } from './file-to-file.js';

const post = stubClient(settings.stubUrl);

async function annotate(document) {
  for (const step of referenceSteps) document[step] = await post(`/${step}`, { text: document.text });
  return document;
}

await timeFileToFile((documents) => mapInFlight(documents, annotate));
