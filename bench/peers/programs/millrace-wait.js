import { jsonClient } from './client.js';
import { mapInFlight, settings, timeFileToFile } from './file-to-file.js';

const post = jsonClient(settings.serverUrl, settings.inFlight);

async function annotate(document) {
  return (await post('/v1/pipelines/bench/jobs?wait=60s', document)).document;
}

await timeFileToFile((documents) => mapInFlight(documents, annotate));
