import { refusalFor } from '../../server/refusal.js';
import type { Server } from '../../server/server.js';
import { callbackRoutes } from './callbacks.js';
import { datasetRoutes } from './datasets.js';
import type { Settings } from './edge.js';
import { requestRoutes } from './request-routes.js';
import { Requests } from './requests.js';
import { routerOf } from './router.js';

export function serveAcquisition(server: Server, settings: Settings): void {
  const requests = new Requests(server, settings);
  server.app.register(async (app) => {
    app.setErrorHandler((error, _request, reply) => {
      const { status, message } = refusalFor(error, reply, server.log);
      return reply.status(status).type('application/json').send({ message, status, timestamp: Date.now() });
    });
    const on = routerOf(server, app);
    requestRoutes(on, requests);
    callbackRoutes(on, requests, server.hub);
    datasetRoutes(on, requests, server.hub.database);
  });
}
