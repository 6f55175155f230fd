import { hangUpOf } from '../../../server/route.js';
import { messageOf } from '../../../value/fault.js';
import { defaultLimits } from '../../../value/limits.js';
import { stringify } from '../../../value/stringify.js';
import { isTransient } from '../worker.js';
import { type AnyWorker, createHost, type HostOptions } from './host.js';

export interface HttpOptions extends HostOptions {
  /** Default: 127.0.0.1. */
  host?: string | undefined;
  /** Default: any that is free. */
  port?: number | undefined;
}

/** Answers a POST to any path: the bare request in, the bare response out. */
export async function serveHttp(
  worker: AnyWorker,
  options: HttpOptions = {},
): Promise<{ url: string; close(): Promise<void> }> {
  const { host = '127.0.0.1', port = 0 } = options;
  const { answer } = createHost(worker, options);
  const app = (await import('fastify')).default({ bodyLimit: defaultLimits.documentBytes });
  // Only JSON, so that no web page can send a task without asking first.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.get('/healthz', () => 'ok');
  app.post<{ Body: Buffer | undefined }>('/*', async (request, reply) => {
    try {
      const answered = await answer(request.body ?? Buffer.of(), { signal: hangUpOf(reply) });
      if (answered.status !== 'RESULT_SUCCESS')
        return reply.code(answered.status === 'INVALID_TASK' ? 400 : 422).send(answered.text);
      const { response, queue } = answered;
      if (queue !== undefined) reply.header('response-queue', encodeURIComponent(queue?.toWellFormed() ?? ''));
      return reply
        .type('application/json')
        .send(stringify(request.headers.prefer === 'queue' ? { ...response, queue } : response));
    } catch (error) {
      return reply.code(isTransient(error) ? 503 : 500).send(messageOf(error));
    }
  });
  return { url: await app.listen({ host, port }), close: () => app.close() };
}
