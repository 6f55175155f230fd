import { retention } from './retention.js';
import { bulkRoutes } from './routes/bulk.js';
import { callbackRoutes } from './routes/callbacks.js';
import { controlRoutes } from './routes/control.js';
import { healthRoutes } from './routes/health.js';
import { jobRoutes } from './routes/jobs.js';
import { pipelineRoutes } from './routes/pipelines.js';
import { queueRoutes } from './routes/queues.js';
import { searchRoutes } from './routes/search.js';
import { strayRoutes } from './routes/strays.js';
import { taskRoutes } from './routes/tasks.js';
import { tokenRoutes } from './routes/tokens.js';
import type { Feature } from './server.js';

/** What every server has, added in this order. */
export const features: readonly Feature[] = [
  pipelineRoutes,
  jobRoutes,
  controlRoutes,
  tokenRoutes,
  searchRoutes,
  bulkRoutes,
  queueRoutes,
  taskRoutes,
  callbackRoutes,
  strayRoutes,
  healthRoutes,
  retention,
  (server) => server.brokers.attach(server),
];
