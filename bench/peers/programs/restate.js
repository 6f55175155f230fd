import './with-resolvers-shim.js';
import { once } from 'node:events';
import { createServer } from 'node:http2';
import { createEndpointHandler, service } from '@restatedev/restate-sdk';
import { referenceSteps } from '../../workload/pipelines.js';
import { jsonClient, stubClient } from './client.js';
import { mapInFlight, settings, timeFileToFile } from './file-to-file.js';

const post = stubClient(settings.stubUrl);
const invoke = jsonClient(settings.ingressUrl, settings.inFlight);

const documentService = service({
  name: 'documents',
  handlers: {
    async annotate(ctx, document) {
      for (const step of referenceSteps) {
        document[step] = await ctx.run(step, () => post(`/${step}`, { text: document.text }));
      }
      return document;
    },
  },
});

// The SDK's own `serve` would listen on every address.
const endpoint = createServer(createEndpointHandler({ services: [documentService] })).listen(0, '127.0.0.1');
await once(endpoint, 'listening');

const registration = await fetch(`${settings.adminUrl}/deployments`, {
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify({ uri: `http://127.0.0.1:${endpoint.address().port}` }),
});
if (!registration.ok) throw new Error(`Restate refused the service: ${await registration.text()}`);

await timeFileToFile((documents) => mapInFlight(documents, (document) => invoke('/documents/annotate', document)));
