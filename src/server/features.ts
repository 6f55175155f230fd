import { jobRoutes } from './routes/jobs.js';
import { pipelineRoutes } from './routes/pipelines.js';
import { searchRoutes } from './routes/search.js';
import type { Feature } from './server.js';

/** What every server has, added in this order. */
export const features: readonly Feature[] = [pipelineRoutes, jobRoutes, searchRoutes];
