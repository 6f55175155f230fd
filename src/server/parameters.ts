import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { labelsMax } from '../core/commands/remark.js';
import type { Labels, Particulars } from '../core/events.js';
import type { Hub } from '../hub/hub.js';
import type { Version } from '../hub/pipelines.js';
import { Problem } from '../hub/problem.js';
import { duration } from '../steps/fields.js';
import { isObject, type JsonObject } from '../value/json.js';

// What several routes read from a request.

const waitMsMax = 3_600_000;
const keyLengthMax = 500;

export const wait = duration.refine((ms) => ms <= waitMsMax, 'must be at most 1h').describe('Such as 30s');

export const wholeNumber = (min: number, max: number) => z.coerce.number().int().min(min).max(max);

/** A parameter that may be given several times. */
export const several = z.union([z.string(), z.array(z.string())]).transform((given) => [given].flat());

export const document = z.custom<JsonObject>(isObject, 'a document is a JSON object').meta({ type: 'object' });

export const labelName = z.string().regex(/^[^:]{1,100}$/, "a label's name has 1 to 100 characters, and no colon");
export const labelValue = z.string().max(1000);

export const labels = several
  .transform((all) => all.map((label) => /^([^:]*):(.*)$/s.exec(label)?.slice(1) ?? label))
  .pipe(z.array(z.tuple([labelName, labelValue], 'write a label as name:value')).max(labelsMax))
  .refine((pairs) => new Map(pairs).size === pairs.length, 'a label has one value')
  .transform((pairs): Labels => Object.fromEntries(pairs))
  .describe('As name:value; may be given several times');

export const priority = wholeNumber(-1_000_000, 1_000_000).describe('Higher goes first');

export function idempotencyKeyOf({ headers }: FastifyRequest): string | undefined {
  const key = headers['idempotency-key'] as string | undefined;
  if (key === undefined || (key !== '' && key.length <= keyLengthMax)) return key;
  throw new Problem(400, 'invalid', `an Idempotency-Key has 1 to ${keyLengthMax} characters`);
}

/** As W3C Trace Context asks, a header that is not valid is ignored. */
export function traceOf({ headers }: FastifyRequest): Particulars['trace'] {
  const { traceparent: given, tracestate } = headers as Record<string, string | undefined>;
  if (given === undefined) return undefined;
  const [, version, ids, more] =
    /^(?!ff)([\da-f]{2})(-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2})(-.*)?$/.exec(given) ?? [];
  if (!ids || (version === '00' && more)) return undefined;
  return { traceparent: `00${ids}`, tracestate: /^[ -~]{1,512}$/.test(tracestate ?? '') ? tracestate : undefined };
}

export async function findPipeline(hub: Hub, tenant: string, name: string, version?: number): Promise<Version> {
  const found = await hub.pipelines.find(tenant, name, version);
  if (found) return found;
  throw new Problem(404, 'unknown', `there is no ${version ? `version ${version} of ` : ''}pipeline "${name}"`);
}

export const versionNumber = wholeNumber(1, 2 ** 31 - 1).describe('By default the newest');
