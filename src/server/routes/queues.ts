import * as z from 'zod';
import { taskKey } from '../../core/key.js';
import type { Claim } from '../../engine/message.js';
import type { Hub } from '../../hub/hub.js';
import { duration } from '../../steps/fields.js';
import { isName } from '../../value/name.js';
import { hangUpOf, route } from '../route.js';
import type { Server } from '../server.js';
import { receipts, reports, reportsMax, takeAll } from './tasks.js';

const waitMaxMs = 5 * 60_000;

const name = z.string().refine(isName, 'must be 1 to 200 printable characters');

const claimedTask = z.object({
  id: z.string().describe('Names this attempt alone'),
  job: z.string(),
  pipeline: z.string(),
  step: z.string(),
  attempt: z.int(),
  input: z.unknown(),
  idempotencyKey: z.string().describe('The same across automatic retries'),
  leaseMs: z.number().optional().describe('How long the worker may be silent'),
  progress: z.unknown().optional().describe('As last reported, if the task was released'),
  labels: z.record(z.string(), z.string()).optional(),
  externalId: z.string().optional(),
  trace: z.unknown().optional().describe('The trace context that the job was submitted with'),
});

export function queueRoutes(server: Server): void {
  const { hub } = server;
  route(server, {
    method: 'POST',
    url: '/v1/queues/:name/claim',
    summary: 'Claim tasks, waiting for the first if need be',
    role: 'work',
    params: z.object({ name }),
    body: z.strictObject({
      max: z.int().min(1).max(reportsMax).default(1),
      wait: duration.default(0).describe('At most 5m'),
      worker: name.optional().describe('Shown with the tasks that it holds'),
      reports: reports.optional().describe('On earlier tasks, to save a round trip'),
    }),
    replies: { 200: z.object({ tasks: z.array(claimedTask), results: receipts.optional() }) },
    async handle({ params, body: { max, wait, worker, reports: said }, caller, reply }) {
      const options = { max, waitMs: Math.min(wait, waitMaxMs), worker, signal: hangUpOf(reply) };
      const [results, claims] = await Promise.all([
        said && takeAll(hub, said, caller),
        hub.queues.claim(caller.tenant, params.name, options),
      ]);
      return { tasks: await Promise.all(claims.map((claim) => shown(hub, claim))), results };
    },
  });
  route(server, {
    method: 'GET',
    url: '/v1/queues',
    summary: 'List the queues that have tasks',
    role: 'read',
    replies: { 200: z.object({ queues: z.array(z.object({ queue: z.string(), queued: z.int(), running: z.int() })) }) },
    handle: async ({ caller }) => ({ queues: await hub.queues.offers.states(caller.tenant) }),
  });
}

async function shown(hub: Hub, claim: Claim): Promise<z.output<typeof claimedTask>> {
  const { job, task, particulars } = claim;
  return {
    id: taskKey(job, task.id),
    job,
    pipeline: (await hub.pipelines.get(claim.pipelineId)).definition.name,
    step: task.step,
    attempt: task.attempt,
    input: claim.input,
    idempotencyKey: claim.idempotencyKey,
    leaseMs: claim.leaseMs,
    progress: task.away?.progress,
    labels: claim.labels,
    externalId: particulars.externalId,
    trace: particulars.trace,
  };
}
