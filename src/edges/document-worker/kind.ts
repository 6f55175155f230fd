import * as z from 'zod';
import { queueName } from '../../steps/broker/kinds.js';
import { template } from '../../steps/fields.js';
import { defineStep, type StepContext } from '../../steps/kind.js';

const script = z.strictObject({
  name: z.string().optional(),
  script: z.string().optional(),
  storageRef: z.string().optional(),
  url: z.string().optional(),
  engine: z.literal('GRAAL_JS').default('GRAAL_JS'),
});

const schema = z.strictObject({
  service: z.string().optional().describe('A worker that answers over HTTP; with "module", whose limits apply'),
  path: z.string().optional().describe("Below the service's URL"),
  queue: queueName.optional().describe("A worker's input queue on RabbitMQ"),
  outputQueue: queueName.optional().describe("By default the input's name with -out for -in"),
  failureQueue: queueName.optional().describe('By default the output queue'),
  module: z.string().optional().describe('./worker.js#export, a worker that runs here and is trusted'),
  form: z.enum(['enrichment', 'composite']).default('composite'),
  customData: z
    .union([z.record(z.string(), template), z.string()])
    .optional()
    .describe('Parameters for this hop'),
  scripts: z
    .union([z.array(script), z.string()])
    .optional()
    .describe('A list, which is taken literally, or one ${...} that gives a list'),
  storage: z.string().optional().describe("The workers' shared folder; by default CAF_WORKER_DATASTORE_PATH"),
  env: z.record(z.string(), z.string()).optional().describe('What System.getenv gives scripts that run here'),
});

export type StepSettings = z.output<typeof schema>;

/** @param folder What a relative `storage` starts from. */
export function documentWorkerKind(folder: string) {
  return defineStep({
    name: 'documentWorker',
    schema: schema.describe('Gives the document to a CAF Document Worker, and applies its changes'),
    build: (settings, context) => buildOnDemand(settings, context, folder),
  });
}

/** A pipeline without such a step loads no more than the shape of its settings. */
async function buildOnDemand(settings: StepSettings, context: StepContext, folder: string) {
  return (await import('./step.js')).buildStep(settings, context, folder);
}
