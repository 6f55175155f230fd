import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { documentOf } from '../../core/job.js';
import type { JobRecord } from '../../hub/reader.js';
import { defineStep } from '../../steps/kind.js';
import { isBlobRef } from '../../store/blobs.js';
import { Fault } from '../../value/fault.js';
import type { Json, JsonObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import { climbing, stages } from './definitions.js';
import { uuid } from './router.js';

export const states = ['NEW', 'VALIDATED', 'DOWNLOADED', 'FINISHED', 'ERROR'] as const;
export type State = (typeof states)[number];

const orElse = <Value, Other>(schema: z.ZodType<Value>, other: Other) =>
  schema.nullish().transform((value) => value ?? other);

/** Unknown fields, such as a token, are dropped. */
export const requestSchema = z
  .object({
    userId: orElse(z.int(), 0),
    source: z.string().max(8192).regex(/\S/, 'must not be blank'),
    state: orElse(z.enum(states), null),
    idInObjectStore: orElse(z.string().max(4096), null),
    category: orElse(z.string().max(200), '').transform((text) => (text.trim() === '' ? 'other' : text)),
    title: orElse(z.string().max(1000), null),
    orgUUID: uuid,
    publicRequest: orElse(z.boolean(), false),
    timestamps: orElse(z.partialRecord(z.enum(states), z.int()), {} as Partial<Record<State, number>>),
  })
  // The parser reads with the service's credential, so the path must stay within the organisation's store.
  .refine(
    ({ source, idInObjectStore }) =>
      !climbing.test(idInObjectStore ?? '') && (isDownload(source) || !climbing.test(source)),
    'a stored object\'s path may not hold ".."',
  );

/** A job's input is its request as it stood when it came. */
export type Request = z.output<typeof requestSchema> & {
  id: string;
  /** It began under the original service, whose callback URLs name no attempt. */
  imported?: true;
};

export function isDownload(source: string): boolean {
  return /^https?:/.test(source);
}

export const secondsOf = (ms: number) => Math.floor(ms / 1000);

/** The request as its job's journal shows it, so its state moves only as the job does. */
export function viewOf({ job, events }: JobRecord) {
  const {
    seal: _seal,
    file: _file,
    imported: _imported,
    ...request
  } = job.input as unknown as Request & Record<'seal' | 'file', Json>;
  const timestamps = { ...request.timestamps };
  let { state } = request;
  const reach = (next: State, at: number) => {
    state = next;
    timestamps[next] ??= secondsOf(at);
  };
  for (const event of events) {
    if (event.type !== 'completed') continue;
    if (event.step === stages.validate) reach('VALIDATED', event.at);
    if (event.step === stages.download) reach('DOWNLOADED', event.at);
  }
  const { end } = job;
  if (end) reach(end.status === 'completed' ? 'FINISHED' : 'ERROR', end.at);
  const { file, idInObjectStore } = documentOf(job);
  return {
    ...{ ...request, state, timestamps },
    idInObjectStore: isBlobRef(file) ? file.$blob : (idInObjectStore as string | null),
    reason: state === 'ERROR' ? (end?.error?.message ?? end?.reason ?? `its job was ${end?.status}`) : undefined,
  };
}

export function sealOf(secret: string, tenant: string, { seal: _seal, ...request }: JsonObject): string {
  return createHmac('sha256', secret)
    .update(stringify(['request', tenant, request]))
    .digest('hex');
}

/** The native API can submit anything to any pipeline, and this one's workers act with the service's credential. */
export const admitRequest = (secret: string) =>
  defineStep({
    name: 'admitRequest',
    schema: z.strictObject({}),
    build: (_settings, { tenant = '' }) => ({
      prepare: () => null,
      async send(_request, { scope }) {
        const input = scope.doc as JsonObject;
        if (input.seal !== sealOf(secret, tenant, input))
          throw new Fault('request', 'this pipeline takes only requests that are posted to /rest/das');
        return { type: 'output', result: true };
      },
    }),
  });
