import { topicEvents } from './brokers/events.js';
import { retention } from './retention.js';
import { batchRoutes } from './routes/batches.js';
import { blobRoutes } from './routes/blobs.js';
import { bulkRoutes } from './routes/bulk.js';
import { callbackRoutes } from './routes/callbacks.js';
import { catalogRoutes } from './routes/catalog.js';
import { consoleRoutes } from './routes/console.js';
import { controlRoutes } from './routes/control.js';
import { eventRoutes } from './routes/events.js';
import { healthRoutes } from './routes/health.js';
import { jobRoutes } from './routes/jobs.js';
import { openApiRoutes } from './routes/openapi.js';
import { pipelineRoutes } from './routes/pipelines.js';
import { queueRoutes } from './routes/queues.js';
import { searchRoutes } from './routes/search.js';
import { serviceRoutes } from './routes/services.js';
import { statsRoutes } from './routes/stats.js';
import { strayRoutes } from './routes/strays.js';
import { taskRoutes } from './routes/tasks.js';
import { tokenRoutes } from './routes/tokens.js';
import type { Feature } from './server.js';
import { webhooks } from './webhooks/feature.js';

/** What every server has, added in this order. */
export const features: readonly Feature[] = [
  serviceRoutes,
  pipelineRoutes,
  jobRoutes,
  controlRoutes,
  batchRoutes,
  blobRoutes,
  catalogRoutes,
  eventRoutes,
  tokenRoutes,
  openApiRoutes,
  searchRoutes,
  bulkRoutes,
  queueRoutes,
  taskRoutes,
  callbackRoutes,
  strayRoutes,
  webhooks,
  healthRoutes,
  statsRoutes,
  consoleRoutes,
  retention,
  topicEvents,
  // After the outbox, which publishes until it stops.
  (server) => server.brokers.attach(server),
];
