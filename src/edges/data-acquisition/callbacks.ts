import * as z from 'zod';
import type { Reply } from '../../core/commands/reply.js';
import { Callbacks } from '../../hub/callbacks.js';
import type { Hub } from '../../hub/hub.js';
import { Problem, problemOf } from '../../hub/problem.js';
import type { Report } from '../../hub/queues.js';
import { checked } from '../../server/route.js';
import { excerpt } from '../../value/excerpt.js';
import { stages } from './definitions.js';
import { viewOf } from './request.js';
import { fileIdOf, isDeleted, type Requests } from './requests.js';
import { type On, requireMember, writers } from './router.js';

/** The echoed token is among what this drops. */
const statusSchema = z.object({
  state: z.string().max(100),
  downloadedBytes: z.number().nullish(),
  savedObjectId: z.string().max(4096).nullish(),
  description: z.string().nullish(),
});

const workers = [
  { path: 'downloader', name: 'downloader', step: stages.download },
  { path: 'metadata', name: 'parser', step: stages.parse },
];

export function callbackRoutes(on: On, requests: Requests, hub: Hub): void {
  const tokens = new Callbacks(hub);

  /** Deletes what an attempt that lost has stored. */
  async function discard(id: string, saved: string): Promise<void> {
    const record = await requests.find(id);
    if (!record || isDeleted(record)) return;
    const fileId = fileIdOf(saved);
    if (fileId !== fileIdOf(viewOf(record).idInObjectStore ?? ''))
      await requests.removeObject(record.version.tenant, fileId);
  }

  for (const { path, name, step } of workers) {
    on('POST', `/rest/das/callbacks/${path}/:id`, writers, async ({ params, query, body, caller, reply }) => {
      const status = checked(statusSchema, body, 'the status');
      const record = await requests.find(params.id);
      if (record) requireMember(caller, record.version.tenant);
      // Where the stages are our own, no outside worker has a say.
      if (record && !isDeleted(record) && requests.settings.http) {
        const { job, version } = record;
        if (query.attempt === undefined && job.input.imported !== true)
          throw new Problem(403, 'attempt', 'use the callback URL as it was given, with its "attempt"');
        const attempt = query.attempt === undefined ? undefined : tokens.verify(String(query.attempt));
        if (query.attempt !== undefined && attempt?.job !== job.key)
          throw new Problem(403, 'attempt', 'that is not an attempt at this request');
        const report = reportOf(status, name, (text) => version.pipeline?.secrets?.scrub(text) ?? text);
        const { refusal } = await hub.tell(job.key, { ...report, to: { step, call: attempt?.call } } as Reply);
        if (refusal?.code === 'unavailable') throw problemOf(refusal);
        if (refusal && attempt && step === stages.download && status.state === 'DONE' && status.savedObjectId)
          await discard(params.id, status.savedObjectId);
      }
      return reply.type('text/plain').send('OK');
    });
  }
}

function reportOf(status: z.output<typeof statusSchema>, worker: string, scrub: (text: string) => string): Report {
  const { state, downloadedBytes, savedObjectId, description } = status;
  const fail = (message: string): Report => ({
    type: 'result',
    verdict: { type: 'fail', error: { code: 'callback.failed', message: `the ${worker} reports ${message}` } },
  });
  if (state === 'FAILED') return fail(`that it failed${description ? `: ${excerpt(scrub(description))}` : ''}`);
  if (state !== 'DONE') return { type: 'progress', progress: { state, downloadedBytes: downloadedBytes ?? null } };
  if (worker === 'parser') return { type: 'reply', body: state };
  return savedObjectId ? { type: 'reply', body: savedObjectId } : fail('DONE with no savedObjectId');
}
