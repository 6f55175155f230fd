import { Client } from '../../../dist/client/index.js';
import { annotator } from './client.js';
import { settings, timeFileToFile } from './file-to-file.js';

const post = annotator(settings);
const client = new Client({ url: settings.serverUrl });

client.work('annotate', ({ text }, { task }) => post(`/${task.step}`, { text }), { concurrency: settings.inFlight });

await timeFileToFile(async (documents) => {
  const { id } = await client.batches.submit('bench', documents);
  const results = [];
  for await (const { outputs } of client.batches.output(id)) results.push(...outputs);
  return results;
});
