import type { ServerResponse } from 'node:http';
import * as z from 'zod';
import { Live, type LiveEvent } from '../../hub/live.js';
import { several, wholeNumber } from '../parameters.js';
import { openStream, route } from '../route.js';
import type { Server } from '../server.js';
import { eventTypes } from '../webhooks/settings.js';

const heartbeatMs = 15_000;
/** A reader that is this far behind is cut off. */
const unreadBytesMax = 4 * 1024 * 1024;

const query = z.strictObject({
  type: several
    .pipe(z.array(z.enum(['job', 'task', ...eventTypes])))
    .optional()
    .describe('job, task, job.<status> or task.<status>'),
  pipeline: several.optional(),
  job: several.optional(),
  batch: wholeNumber(1, Number.MAX_SAFE_INTEGER).optional(),
  children: z.stringbool().default(false).describe('Also fan-out items and called pipelines'),
});

function filterOf(
  { type, pipeline, job, batch, children }: z.output<typeof query>,
  tenants: readonly string[] | undefined,
) {
  return (event: LiveEvent) => {
    const named = job?.includes(event.job);
    return (
      tenants?.includes(event.tenant) !== false &&
      pipeline?.includes(event.pipeline) !== false &&
      (batch ?? event.batch) === event.batch &&
      type?.some((each) => event.type.startsWith(each)) !== false &&
      (event.parent === undefined ? named !== false : named || (children && job?.includes(event.parent) !== false))
    );
  };
}

export function eventRoutes(server: Server): void {
  const live = new Live(server.hub);
  const open = new Set<ServerResponse>();
  server.onStop.push(() => {
    for (const response of open) response.end();
  });
  route(server, {
    method: 'GET',
    url: '/v1/events',
    summary: 'Follow changes of status as server-sent events',
    role: 'read',
    query,
    replies: { 200: 'text/event-stream' },
    handle({ query, caller, request, reply }) {
      const wanted = filterOf(query, caller.tenants);
      const response = openStream(reply, 'text/event-stream');
      if (response.closed || request.method === 'HEAD') return void response.end();
      const send = (text: string) => {
        if (response.writableLength > unreadBytesMax) response.destroy();
        else if (text !== '' && !response.writableEnded) response.write(text);
      };
      const stop = live.listen((events) =>
        send(
          events
            .filter(wanted)
            .map((event) => `data: ${JSON.stringify(event)}\n\n`)
            .join(''),
        ),
      );
      const heartbeat = setInterval(async () => {
        try {
          // Its token may have expired or been revoked.
          await server.access.admit(request, 'read');
          send(':\n\n');
        } catch {
          response.end();
        }
      }, heartbeatMs);
      open.add(response);
      response.once('close', () => {
        open.delete(response);
        clearInterval(heartbeat);
        stop();
      });
      send('retry: 1000\n\n');
    },
  });
}
