import * as z from 'zod';
import { labelsMax } from '../../core/commands/remark.js';
import { type Criteria, searchJobs } from '../../hub/search.js';
import { measured } from '../../steps/fields.js';
import { parseDuration } from '../../value/duration.js';
import type { Caller } from '../access.js';
import { jobFields, jobStatus } from '../replies.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

/** A parameter that may be repeated. */
const several = <Item extends z.ZodType>(item: Item, most = 1000) =>
  z.preprocess((given) => [given].flat(), z.array(item).max(most));

const flag = z.enum(['true', 'false']).transform((text) => text === 'true');
const whole = z.coerce.number<string>().int().min(1);

const time = measured((text) => {
  const ago = parseDuration(text);
  if (ago !== undefined) return Math.round(Date.now() - ago);
  // A plus that was not encoded arrives as a space.
  const zoned = text.replace(/(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$/, '$1+$2');
  if (/^\d{4}-\d\d-\d\d(?:T.+(?:Z|[+-]\d\d:?\d\d))?$/.test(zoned)) {
    const ms = Date.parse(zoned);
    return Number.isNaN(ms) ? undefined : ms;
  }
  return /^\d{12,15}$/.test(text) ? Number(text) : undefined;
}, 'must be a time with its zone, such as 2030-01-31T09:00:00Z, a date in UTC, or how long ago, such as 2h');

export const filterFields = {
  pipeline: several(z.string()).optional(),
  version: whole.optional(),
  status: z
    .preprocess((given) => [given].flat().flatMap((each) => String(each).split(',')), z.array(jobStatus))
    .optional(),
  step: z.string().optional().describe('Where the job stands, or where it failed'),
  label: several(z.string().regex(/^[^:]+:/, 'must be name:value'), labelsMax)
    .optional()
    .describe('name:value; all must hold'),
  batch: whole.optional(),
  since: time.optional().describe('Created at or after'),
  until: time.optional().describe('Created at or before'),
  error: z.string().optional().describe("The error's code, such as http.422"),
  message: z.string().optional().describe("Part of the error's message"),
  signal: z.string().optional().describe('A signal that the job awaits'),
  id: several(z.string()).optional(),
  externalId: several(z.string()).optional(),
  parent: z.string().optional().describe("Lists this job's children"),
  children: flag.optional().describe('Also fan-out items and called pipelines'),
};

export type FilterQuery = z.output<z.ZodObject<typeof filterFields>>;

/** An empty parameter, as a form sends it, is no filter. */
export function queryOf<Shape extends z.ZodRawShape>(shape: Shape) {
  const filled = (query: unknown) =>
    Object.fromEntries(Object.entries(query as object).filter(([, value]) => value !== ''));
  return z.preprocess(filled, z.strictObject(shape));
}

export function criteriaOf(query: FilterQuery, { tenants }: Pick<Caller, 'tenants'>): Criteria {
  const { version, step, signal, parent, children, since: from, until: to } = query;
  const labels = query.label?.map((label) => {
    const colon = label.indexOf(':');
    return { name: label.slice(0, colon), values: [label.slice(colon + 1)] };
  });
  return {
    ...{ tenants, version, step, signal, parent, children, labels },
    ...{ pipelines: query.pipeline, statuses: query.status, batchId: query.batch },
    ...{ errorCode: query.error, errorText: query.message, keys: query.id, externalIds: query.externalId },
    created: from === undefined && to === undefined ? undefined : { from, to },
  };
}

const jobSummary = z.object({
  ...jobFields,
  createdAt: z.string(),
  endedAt: z.string().optional(),
  error: z.object({ step: z.string().optional(), code: z.string(), message: z.string() }).nullable(),
});

export const jobPage = z.object({
  jobs: z.array(jobSummary),
  total: z.int(),
  totalIsExact: z.boolean().describe('False where there are more than `total`'),
  next: z.string().nullable().describe('Pass it as `after` for the next page'),
});

export type JobPage = z.output<typeof jobPage>;

export const searchQuery = queryOf({
  ...filterFields,
  limit: z.coerce.number<string>().int().min(0).max(1000).default(50),
  after: z.string().optional(),
  order: z.enum(['newest', 'oldest']).default('newest'),
});

export function searchRoutes(server: Server): void {
  route(server, {
    method: 'GET',
    url: '/v1/jobs',
    summary: 'Search jobs',
    role: 'read',
    query: searchQuery,
    replies: { 200: jobPage },
    handle: ({ query, caller }): Promise<z.output<typeof jobPage>> =>
      searchJobs(server.hub, criteriaOf(query, caller), {
        limit: query.limit,
        after: query.after,
        oldestFirst: query.order === 'oldest',
      }),
  });
}
