import * as z from 'zod';
import { controlAll } from '../../hub/bulk.js';
import { type Control, controlActions } from '../../hub/control.js';
import { Problem } from '../../hub/problem.js';
import { route } from '../route.js';
import type { Server } from '../server.js';
import { controlBodies } from './control.js';
import { criteriaOf, filterFields, queryOf } from './search.js';

export const bulkOutcome = z.object({
  matched: z.int().describe('Jobs found whose status allows it'),
  changed: z.int(),
  refused: z.int(),
  refusals: z.array(z.object({ id: z.string(), detail: z.string() })).describe('The first 100'),
});

export type BulkOutcome = z.output<typeof bulkOutcome>;

export function bulkRoutes(server: Server): void {
  for (const action of controlActions) {
    route(server, {
      method: 'POST',
      url: `/v1/jobs/${action}`,
      summary: `${action[0]?.toUpperCase()}${action.slice(1)} every job that a search finds`,
      role: 'submit',
      query: queryOf({ ...filterFields, all: z.literal('true').optional().describe('In place of a filter') }),
      body: controlBodies[action] as z.ZodType<Omit<Control, 'action'>>,
      replies: { 200: bulkOutcome },
      handle({ query, body, caller, request }) {
        // An unset shell variable must not widen it to every job.
        const empty = Object.entries(request.query as object).find(([, value]) => value === '')?.[0];
        if (empty) throw new Problem(400, 'invalid', `"${empty}" in the query is empty`);
        if (Object.keys(query).every((name) => name === 'children')) {
          throw new Problem(400, 'invalid', `give a filter, such as pipeline=NAME, or all=true to ${action} every job`);
        }
        return controlAll(server.hub, criteriaOf(query, caller), { action, ...body });
      },
    });
  }
}
