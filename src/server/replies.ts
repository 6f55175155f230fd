import * as z from 'zod';
import { jobStatuses } from '../core/events.js';
import { taskStatuses } from '../core/transition.js';
import { roles } from './auth.js';

// What the API answers. The OpenAPI document is made from these, and clients take their types from them.

const time = z.iso.datetime();
const value = z.unknown();
const object = z.record(z.string(), value);

export const jobStatus = z.enum(jobStatuses);

export const problem = z.looseObject({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  code: z.string().describe('A stable name for the kind of refusal'),
  detail: z.string(),
});

const failure = z.object({
  code: z.string(),
  message: z.string(),
  reply: z.string().optional().describe('The beginning of what the service answered'),
  step: z.string().optional(),
  attempts: z.int().optional(),
  item: z.array(z.int()).optional().describe('Which item failed, outermost fan-out first'),
});

export const task = z.object({
  id: z.string(),
  job: z.string(),
  step: z.string(),
  kind: z.string().optional(),
  status: z.enum(taskStatuses),
  attempt: z.int(),
  generation: z.int(),
  superseded: z.literal(true).optional().describe('A rerun went back over it'),
  index: z.int().optional().describe("The loop's turn or the item's place"),
  queue: z.string().optional(),
  worker: z.string().optional(),
  progress: value.optional(),
  signal: z.string().optional(),
  until: time.optional().describe('When a wait ends, or the next attempt is due'),
  scheduledAt: time,
  startedAt: time.optional(),
  endedAt: time.optional(),
  ms: z.number().optional().describe('From sending the call to its reply'),
  cost: z.number().optional(),
  reused: z.literal(true).optional().describe('The result came from the cache'),
  request: value.optional(),
  result: value.optional().describe('The reply as it came, where it differs from the output'),
  output: value.optional(),
  writes: z.array(z.string()).optional().describe('The paths that it changed'),
  error: failure.optional(),
});

/** What a job and its line in a search have in common. */
export const jobFields = {
  id: z.string(),
  pipeline: z.string(),
  version: z.int().optional().describe("A run's job has none"),
  tenant: z.string(),
  status: jobStatus,
  step: z.string().optional(),
  priority: z.int(),
  externalId: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  batch: z.int().optional(),
  position: z.int().optional(),
  parent: z.string().optional(),
};

export const job = z.object({
  ...jobFields,
  index: z.int().optional(),
  generation: z.int().describe('How often it was retried or rerun'),
  createdAt: time,
  endedAt: time.optional(),
  awaiting: z.array(z.string()).optional().describe('The signals that it waits for'),
  document: object,
  output: value.optional(),
  documents: z.array(value).optional().describe("A split's copies"),
  error: failure.nullable(),
  reason: z.string().optional(),
  notes: z.array(z.object({ at: time, note: value })).optional(),
  taskCount: z.int().optional().describe('Of all pages'),
  tasks: z.array(task),
});

export const told = z.object({
  id: z.string(),
  status: jobStatus,
  changed: z.boolean().describe('False where the job had heard it before'),
});

export const documentAsOf = z.object({ task: z.string().optional(), document: object });

export const fields = z.object({
  fields: z.array(z.object({ path: z.string(), step: z.string().optional(), task: z.string().optional() })),
});

const role = z.enum(roles);

export const me = z.object({
  authenticated: z.boolean().describe('False where the server asks for no token'),
  name: z.string().optional(),
  roles: z.array(role).describe('With those that its own include'),
  tenant: z.string(),
  tenants: z.array(z.string()).describe('"*" stands for all'),
  readOnly: z.literal(true).optional().describe('It only shows a data folder, as `millrace ui` does'),
});

export const token = z.object({
  id: z.string(),
  name: z.string(),
  role,
  tenants: z.array(z.string()),
  createdAt: time,
  expiresAt: time.optional(),
  token: z.string().optional().describe('Shown only when it is made'),
});

export const outlineStep = z.object({
  id: z.string(),
  kind: z.string().describe('action, set, wait, stop, switch, parallel, loop, forEach, split or call'),
  service: z.string().optional(),
  awaits: z.enum(['worker', 'reply', 'signal']).optional(),
  conditional: z.literal(true).optional(),
  into: z.string().optional(),
  pipeline: z.string().optional().describe('The one that a call runs'),
  get branches() {
    return z.array(z.object({ name: z.string().optional(), steps: z.array(outlineStep) })).optional();
  },
});

export const pipelineSummary = z.object({ name: z.string(), version: z.int(), dialect: z.string(), createdAt: time });

export const pipeline = pipelineSummary.extend({
  version: z.int().optional().describe("A run's has none"),
  source: z.string().optional().describe('Less its secrets; absent where it cannot run here'),
  broken: z.string().optional().describe('Why it cannot run here'),
  steps: z.array(outlineStep),
  onFailure: z.array(outlineStep).optional(),
});

export const blob = z.object({ $blob: z.string(), size: z.int(), mediaType: z.string(), name: z.string().optional() });

const rejectedLine = z.object({ position: z.int(), line: z.int(), error: failure });

export const batch = z.object({
  id: z.int(),
  pipeline: z.string(),
  version: z.int().optional(),
  status: z.enum(['receiving', 'interrupted', 'running', 'ended']),
  createdAt: time,
  size: z.int().optional().describe('Its lines, once all have arrived'),
  jobs: z.record(jobStatus, z.int()),
  rejected: z.int().describe('Lines that held no document'),
  rejectedLines: z.array(rejectedLine).optional().describe('The first 100; the output has all'),
});

export const batchLine = z.object({
  position: z.int(),
  id: z.string().optional(),
  status: z.enum([...jobStatus.options, 'rejected', 'interrupted']),
  outputs: z.array(value).optional().describe("One, or a split's copies"),
  error: failure.optional(),
  reason: z.string().optional(),
  line: z.int().optional(),
  original: object.optional().describe('A rejected line, as text or base64'),
});

export const liveEvent = z.object({
  type: z.string().describe('job.<status> or task.<status>'),
  timestamp: time,
  sequence: z.int(),
  job: z.string(),
  pipeline: z.string(),
  tenant: z.string(),
  batch: z.int().optional(),
  parent: z.string().optional(),
  task: z.string().optional(),
  step: z.string().optional(),
});

export type JobReply = z.output<typeof job>;
export type TaskReply = z.output<typeof task>;
export type ToldReply = z.output<typeof told>;
export type DocumentReply = z.output<typeof documentAsOf>;
export type FieldsReply = z.output<typeof fields>;
export type MeReply = z.output<typeof me>;
export type TokenReply = z.output<typeof token>;
/** Spelled out, as declarations keep only the first level of a schema that holds itself. */
export type OutlineStep = Omit<z.output<typeof outlineStep>, 'branches'> & {
  branches?: { name?: string; steps: OutlineStep[] }[];
};
export type PipelineSummary = z.output<typeof pipelineSummary>;
export type PipelineReply = Omit<z.output<typeof pipeline>, 'steps' | 'onFailure'> & {
  steps: OutlineStep[];
  onFailure?: OutlineStep[];
};
export type BlobReply = z.output<typeof blob>;
export type BatchReply = z.output<typeof batch>;
export type BatchLine = z.output<typeof batchLine>;
export type LiveEvent = z.output<typeof liveEvent>;
