import type { Document } from './model/document.js';

export interface WorkerContext {
  /** Aborted when nobody waits for the answer any longer. */
  readonly signal: AbortSignal;
}

/** An error that it throws becomes a failure on the root document, unless it is a `TransientError`. */
export type ProcessDocument = (document: Document, context: WorkerContext) => unknown;

export interface DocumentWorker {
  /** With the version, it names the worker's entry in the change log. */
  name?: string;
  version?: string;
  /** False: `processDocument` gets only the root. Default: true. */
  processSubdocumentsSeparately?: boolean;
  /** Answers new failures with an exception, and not with a change log. */
  enableExceptionOnFailure?: boolean;
  processDocument?: ProcessDocument;
}

/** Gives a worker its types. */
export function defineWorker(worker: DocumentWorker): DocumentWorker {
  return worker;
}

/** Nothing is wrong with the document: its changes are dropped, and it is tried again. */
export class TransientError extends Error {
  override readonly name = 'TransientError';
}

/** By name, as a worker may have its own copy of this package. */
export function isTransient(error: unknown): error is TransientError {
  return error instanceof Error && error.name === 'TransientError';
}

/** What a module exported, if it is a worker or its function. */
export function asWorker(exported: unknown): DocumentWorker | undefined {
  if (typeof exported === 'function') return { processDocument: exported as ProcessDocument };
  const worker = exported as DocumentWorker | undefined;
  return typeof worker?.processDocument === 'function' ? worker : undefined;
}

/** Never empty: scripts turn to Java services when one is. */
export function identityOf({ name, version }: DocumentWorker): { name: string; version: string } {
  return { name: name || 'millrace-worker', version: version || '1.0.0' };
}
