import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { route } from '../../server/route.js';
import { present } from '../../server/routes/jobs.js';
import type { Server } from '../../server/server.js';

export function changeLogRoute(server: Server): void {
  route(server, {
    method: 'GET',
    url: '/v1/jobs/:id/change-log',
    summary: "A job's history as a CAF composite message",
    role: 'read',
    params: z.object({ id: z.string() }),
    replies: { 200: z.object({ document: z.looseObject({}), changeLog: z.array(z.looseObject({})) }) },
    async handle({ params, caller }) {
      const { job, events, parent } = present(await server.hub.reader.read(params.id, caller.tenants));
      if (parent !== undefined) throw new Problem(409, 'conflict', `the job is a child; ask this of job ${parent}`);
      return (await import('./history.js')).historyOf(job.input, events);
    },
  });
}
