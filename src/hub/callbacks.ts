import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Reply } from '../core/commands/reply.js';
import type { Hub } from './hub.js';
import type { Version } from './pipelines.js';
import { Problem, problemOf } from './problem.js';
import type { Report } from './queues.js';

const strayBytesMax = 1024 * 1024;

/** The call that a token stands for. */
export interface Awaited {
  job: string;
  call: number;
  version: Version;
  /** The part of the token that cannot be guessed. */
  signature: string;
}

/** Tokens that let a service answer one call and do nothing else. They are signed, so none is stored. */
export class Callbacks {
  constructor(private readonly hub: Hub) {}

  /** @param seed That of the call's scope. */
  tokenOf(seed: string): string {
    return `${seed}.${this.#sign(seed)}`;
  }

  /** Gives nothing for a token that was not made here. */
  verify(token: string): Omit<Awaited, 'version'> | undefined {
    const [, job = '', call, signature] = /^([\da-f-]{36})-([1-9]\d{0,14})\.([\da-f]{32})$/.exec(token) ?? [];
    const signed = signature && timingSafeEqual(Buffer.from(signature), Buffer.from(this.#sign(`${job}-${call}`)));
    return signed ? { job, call: Number(call), signature } : undefined;
  }

  /** Throws a 404 Problem for a token that was not made here, or whose job is gone. */
  async open(token: string): Promise<Awaited> {
    const signed = this.verify(token);
    const found = signed && (await this.hub.roster.find(signed.job));
    if (!signed || !found) throw new Problem(404, 'unknown', 'there is no such callback');
    return { ...signed, version: await this.hub.pipelines.get(found.pipelineId) };
  }

  /**
   * Says whether it was a repeat. Throws a 409 Problem if the step did not take it.
   * @param body Gives what to keep as a stray in that case.
   */
  async deliver({ job, call, version }: Awaited, report: Report, body: () => Uint8Array): Promise<boolean> {
    const { refusal } = await this.hub.tell(job, { ...report, to: { call } } as Reply);
    if (!refusal) return false;
    if (refusal.code === 'unavailable' || report.type === 'progress') throw problemOf(refusal);
    if (refusal.code === 'stale' && (await this.#wasTaken(job, call, report))) return true;
    const reason = refusal.code === 'stale' ? 'the call is no longer awaited' : refusal.message;
    const stray = { tenant: version.tenant, at: Date.now(), source: `callback of call ${call}`, reason, job };
    await this.hub.strays.add({ ...stray, body: body().subarray(0, strayBytesMax) });
    throw problemOf({ ...refusal, message: reason });
  }

  async #wasTaken(job: string, call: number, report: Report): Promise<boolean> {
    const failure = report.type === 'result' && report.verdict.type !== 'output' ? report.verdict.error : undefined;
    const tasks = (await this.hub.reader.read(job))?.tasks ?? [];
    return tasks.some(({ task, scope }) => {
      if (scope.seed !== `${job}-${call}`) return false;
      return failure ? task.error?.code === failure.code : task.status === 'completed' || task.result !== undefined;
    });
  }

  #sign(seed: string): string {
    return createHmac('sha256', this.hub.database.secret).update(`callback ${seed}`).digest('hex').slice(0, 32);
  }
}
