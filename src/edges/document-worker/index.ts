// The package's `millrace/document-worker`.
export { effectiveDocument } from './change-log.js';
export type { StepOutput } from './exchange.js';
export type * from './format.js';
export { createHost, type Host, type HostOptions } from './host/host.js';
export { type HttpOptions, serveHttp } from './host/http.js';
export { type QueueOptions, serveQueue } from './host/queue.js';
export type { Application } from './model/application.js';
export type { List, Optional, Stream } from './model/collections.js';
export type { Document, Failure, Failures, Subdocument, Subdocuments } from './model/document.js';
export type { Field, FieldInput, Fields, FieldValue, FieldValues } from './model/fields.js';
export type { Script, Scripts } from './model/scripts.js';
export type { Response, ResponseCustomData, ResponseQueue, Task } from './model/task.js';
export { checkDocumentFile } from './read.js';
export type { Answer } from './response.js';
export {
  type DocumentWorker,
  defineWorker,
  type ProcessDocument,
  TransientError,
  type WorkerContext,
} from './worker.js';
