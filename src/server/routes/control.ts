import * as z from 'zod';
import { type Control, type ControlAction, control, controlActions, tellOrThrow } from '../../hub/control.js';
import { template } from '../../steps/fields.js';
import { isObject } from '../../value/json.js';
import { document, idempotencyKeyOf, labelName, labelValue } from '../parameters.js';
import { told } from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

const newest = z.boolean().optional().describe("Go on with the pipeline's newest version");

/** The body that each action takes. */
export const controlBodies = {
  cancel: z.strictObject({ reason: z.string().max(1000).optional() }),
  pause: z.strictObject({}),
  resume: z.strictObject({}),
  retry: z.strictObject({ newest }),
  rerun: z.strictObject({
    step: z.string().optional().describe('By default the job starts over'),
    input: document.optional().describe("In place of the job's, where it starts over"),
    newest,
  }),
};

const summaries: Record<ControlAction, string> = {
  cancel: 'Cancel a job, its calls in flight and its children',
  pause: 'Pause a job',
  resume: 'Resume a paused job',
  retry: 'Retry a failed or cancelled job from the step where it stopped',
  rerun: 'Run an ended job again from a step',
};

// Not a record, which would lose a label named `__proto__`.
const labelChanges = z
  .custom<Record<string, string | null>>(
    (labels) =>
      isObject(labels) &&
      z.array(z.tuple([labelName, labelValue.nullable()])).safeParse(Object.entries(labels)).success,
    'labels are names of 1 to 100 characters without a colon, each with null or a text of at most 1000',
  )
  .meta({ type: 'object', additionalProperties: { type: ['string', 'null'] } });

export function controlRoutes(server: Server): void {
  const { hub } = server;
  const params = z.object({ id: z.string() });
  const shared = { method: 'POST', role: 'submit', params, replies: { 200: told } } as const;
  for (const action of controlActions) {
    route(server, {
      ...shared,
      url: `/v1/jobs/:id/${action}`,
      summary: summaries[action],
      query: z.strictObject({}),
      body: controlBodies[action] as z.ZodType<Omit<Control, 'action'>>,
      handle: async ({ params: { id }, body, caller }) => ({
        id,
        ...(await control(hub, id, { action, ...body }, caller.tenants)),
      }),
    });
  }
  route(server, {
    ...shared,
    url: '/v1/jobs/:id/signals/:name',
    summary: 'Send a signal, which is kept until a step awaits it',
    params: params.extend({ name: z.string().min(1) }),
    headers: ['Idempotency-Key'],
    body: template,
    async handle({ params: { id, name }, body, caller, request }) {
      const key = idempotencyKeyOf(request);
      const signal = { type: 'signal', name, body, id: key && JSON.stringify([name, key]) } as const;
      return { id, ...(await tellOrThrow(hub, id, signal, caller.tenants)) };
    },
  });
  route(server, {
    ...shared,
    url: '/v1/jobs/:id/notes',
    summary: "Add a note to a job's record",
    headers: ['Idempotency-Key'],
    body: template,
    async handle({ params: { id }, body: note, caller, request }) {
      return {
        id,
        ...(await tellOrThrow(hub, id, { type: 'note', note, id: idempotencyKeyOf(request) }, caller.tenants)),
      };
    },
  });
  route(server, {
    ...shared,
    method: 'PATCH',
    url: '/v1/jobs/:id/labels',
    summary: "Change a job's labels, also after it has ended; null removes one",
    body: labelChanges,
    async handle({ params: { id }, body: labels, caller }) {
      return { id, ...(await tellOrThrow(hub, id, { type: 'label', labels }, caller.tenants)) };
    },
  });
}
