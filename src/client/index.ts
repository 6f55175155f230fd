export type {
  BatchLine,
  BatchReply as Batch,
  BlobReply as BlobRef,
  LiveEvent,
  PipelineReply as Pipeline,
  TaskReply as TaskRecord,
} from '../server/replies.js';
export type { CatalogPage, CatalogReply as CatalogRecord } from '../server/routes/catalog.js';
export type { JobPage } from '../server/routes/search.js';
export type { Document, Value } from '../value/plain.js';
export type { CatalogQuery } from './catalog.js';
export { Client } from './client.js';
export { ApiError, type ClientOptions } from './connection.js';
export type { Handler, TaskContext } from './handler.js';
export type { Filter, Job, JobSummary, Jobs, Paging, Submission, SubmitOptions } from './jobs.js';
export type { Failure, Receipt, Report, Task } from './tasks.js';
export type { Worker, WorkOptions } from './worker.js';
