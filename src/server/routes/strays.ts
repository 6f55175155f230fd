import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { timeOf } from '../../hub/views.js';
import { route } from '../route.js';
import type { Server } from '../server.js';

const stray = z.object({
  id: z.int(),
  tenant: z.string(),
  at: z.string(),
  source: z.string(),
  reason: z.string(),
  job: z.string().optional(),
  text: z.string().optional().describe('The body, where it is UTF-8'),
  base64: z.string().optional().describe('Any other body'),
});

const page = z.object({ strays: z.array(stray), next: z.int().nullable() });

export type StrayPage = z.output<typeof page>;

export function strayRoutes(server: Server): void {
  route(server, {
    method: 'GET',
    url: '/v1/strays',
    summary: 'List the messages that no step took, newest first',
    role: 'read',
    query: z.strictObject({
      limit: z.coerce.number().int().min(1).max(100).default(20),
      after: z.coerce.number().int().min(1).optional().describe('The `next` of the page before'),
    }),
    replies: { 200: page },
    async handle({ query: { limit, after }, caller }) {
      const found = await server.hub.strays.list(caller.tenants, limit + 1, after);
      const strays = found.slice(0, limit).map(({ at, job, body, ...rest }) => {
        const bytes = Buffer.from(body);
        const content = isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString('base64') };
        return { ...rest, at: timeOf(at), job: job ?? undefined, ...content };
      });
      return { strays, next: found.length > limit ? strays.at(-1)?.id : null };
    },
  });
}
