import type { ServeOptions, Serving } from './server/serve.js';

export { z } from 'zod';
export { type Cleaned, type CleanOptions, clean } from './batch/clean.js';
export type { CauseGroup, Input, Interruption, Progress, Result, RunOptions, Summary } from './batch/options.js';
export { run } from './batch/run.js';
export { type BrokerSettings, Brokers } from './brokers/brokers.js';
export { definePipeline, loadPipeline } from './edges/load.js';
export type { Action, Call, ItemOutcomes } from './engine/action.js';
export type { StepTally } from './engine/tally.js';
export type { Wait } from './engine/waits.js';
export { InputError } from './formats/read.js';
export { OutputError } from './formats/write.js';
export { AddressGuard, AllowListError } from './http/guard.js';
export type { DefineOptions } from './pipeline/define.js';
export type { PipelineDefinition, StepDefinition } from './pipeline/definition.js';
export type { LoadOptions, Pipeline, RunDefaults } from './pipeline/load.js';
export { DefinitionError, type Mistake } from './pipeline/mistakes.js';
export type { ServiceState } from './services/gate.js';
export type { Outcome } from './services/service.js';
export type { S3Settings } from './steps/access.js';
export * as fields from './steps/fields.js';
export type { FunctionContext, StepFunction } from './steps/function.js';
export { type BuiltStep, defineStep, type StepContext, type StepKind } from './steps/kind.js';
export type { BlobRef, Blobs } from './store/blobs.js';
export { StoreError } from './store/store-error.js';
export type { Change } from './value/change.js';
export { Fault } from './value/fault.js';
export { ExactNumber, type Json, type JsonObject } from './value/json.js';
export { parse } from './value/parse.js';
export { type Document, fromPlain, toPlain, type Value } from './value/plain.js';
export type { Scope } from './value/scope.js';
export { stringify } from './value/stringify.js';
export { UsageError } from './value/usage-error.js';
export type { ServeOptions, Serving };

/** Starts a server. Its code is loaded only now, so that a program which just runs batches does not pay for it. */
export async function serve(options?: ServeOptions): Promise<Serving> {
  return (await import('./edges/serve.js')).serve(options);
}
