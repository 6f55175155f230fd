import type { Verdict } from '../../core/commands/settle.js';
import type { Sighting } from '../../engine/observer.js';
import type { Hub } from '../../hub/hub.js';
import type { Version } from '../../hub/pipelines.js';
import { Problem } from '../../hub/problem.js';
import type { Report } from '../../hub/queues.js';
import type { JobRecord } from '../../hub/reader.js';
import type { Subscription } from '../../outbox/subscription.js';
import { messageOf } from '../../value/fault.js';
import type { Json, JsonObject } from '../../value/json.js';
import { parse } from '../../value/parse.js';
import { stringify } from '../../value/stringify.js';
import { objectOf } from './definition/model.js';
import { locateTask, taskIdOf } from './ids.js';
import { lookup } from './lookup.js';
import type { Run } from './notices/lookup.js';
import { type Address, type StartRequest, shownSteps, unitOf } from './plan/unit.js';
import { codes, failedVerdict, labels } from './run.js';
import type { Starter } from './starter.js';

// A sub-workflow is a job of its own, and its parent's task awaits it as it would a worker. A child's start, its end
// and its parent's giving up each go into the outbox with their own commit, so none is lost.

type Word =
  | { type: 'begun'; parentTask: string; child: string; at: number }
  | { type: 'ended'; parentTask: string; verdict: Verdict }
  | { type: 'givenUp'; child: string; at: number };
/** Labels and outputs are users' to write, so an id in one reaches no further than its tenant. */
type Letter = Word & { tenant: string };

export class Family {
  constructor(
    private readonly hub: Hub,
    private readonly starter: Starter,
  ) {}

  get subscription(): Subscription {
    return {
      ...{
        id: 'conductor-sub-workflows',
        tenant: undefined,
        shown: { events: [] },
        retryForMs: Number.MAX_SAFE_INTEGER,
      },
      covers: (program) => unitOf(program as Version) !== undefined,
      format(sighting) {
        const letter = letterOf(sighting);
        return letter && [{ type: letter.type, body: stringify({ ...letter, tenant: sighting.program.tenant }) }];
      },
      destination: {
        label: 'the parents and children of workflows',
        send: ({ body }) =>
          // An output may be as deep as any value, and the letter lies around it.
          this.#deliver(parse(body, Number.POSITIVE_INFINITY) as Letter).then(
            () => ({}),
            // Only an engine that is away holds back other runs' letters.
            (error) => ({
              failure: { kind: error instanceof Problem ? 'unreachable' : 'rejected', message: messageOf(error) },
            }),
          ),
      },
    };
  }

  /** A child that was retried since the last attempt is taken up again, in place of a new one. */
  async startChild(tenant: string, address: Address, request: StartRequest, retries: number): Promise<void> {
    const parentTask = taskIdOf(address.job, address.task);
    const own = { [labels.parentTask]: parentTask };
    const revived = retries > 0 ? await this.#revivedChild(tenant, address) : undefined;
    if (revived) {
      await this.hub.tell(revived, { type: 'label', labels: own });
      // It may have ended before it knew of this task. Once the task has progress, a crash would not repeat this.
      const record = await this.hub.reader.read(revived);
      if (record?.job.end) return this.#deliver({ tenant, type: 'ended', parentTask, verdict: verdictOf(record) });
    }
    const child = revived ?? (await this.starter.start(tenant, request, own));
    const { refusal } = await this.showProgress(address, { subWorkflowId: child });
    if (refusal) await this.#deliver({ tenant, type: 'givenUp', child, at: Date.now() });
  }

  showProgress({ job, task }: Address, progress: JsonObject) {
    return this.hub.tell(job, { type: 'progress', to: { task }, progress });
  }

  async #revivedChild(tenant: string, { job, task: number }: Address): Promise<string | undefined> {
    const tasks = ((await this.hub.reader.read(job))?.tasks ?? []).flatMap(({ task, current }) =>
      current ? task : [],
    );
    const present = tasks.findIndex(({ id }) => id === `${number}`);
    const earlier = tasks.slice(0, present).findLast(({ step }) => step === tasks[present]?.step);
    const child = await this.hub.reader.read(childOf(earlier?.result ?? earlier?.away?.progress) ?? '', [tenant]);
    return child && wentOnAfter(child, earlier?.endedAt ?? 0) ? child.job.key : undefined;
  }

  /** Gives whether the parent's task still waited for it. */
  async #tellParent({ parentTask, tenant }: { parentTask: string; tenant: string }, report: Report): Promise<boolean> {
    const { job = '', task } = (await locateTask(this.hub.roster, parentTask)) ?? {};
    const { refusal } = await this.hub.tell(job, { ...report, to: { task: Number(task) } }, [tenant]);
    if (refusal?.code === 'unavailable') throw new Error(refusal.message);
    return !refusal;
  }

  async #deliver(letter: Letter): Promise<void> {
    const { hub } = this;
    if (letter.type === 'ended') {
      await this.#tellParent(letter, { type: 'result', verdict: letter.verdict });
      return;
    }
    // In case `startChild` was cut short.
    const progress = { subWorkflowId: letter.child };
    if (letter.type === 'begun' && (await this.#tellParent(letter, { type: 'progress', progress }))) return;
    const child = await hub.reader.read(letter.child, [letter.tenant]);
    if (!child || child.job.end || wentOnAfter(child, letter.at)) return;
    await hub.tell(letter.child, { type: 'cancel', reason: 'Parent workflow no longer waits for it' });
  }
}

export function wentOnAfter({ events }: JobRecord, time: number): boolean {
  return events.some(({ type, at }) => (type === 'reopened' || type === 'rewound') && at >= time);
}

function childOf(output: Json | undefined): string | undefined {
  const { subWorkflowId } = objectOf(output);
  return typeof subWorkflowId === 'string' ? subWorkflowId : undefined;
}

function letterOf({ transition, job, program, event }: Sighting): Word | undefined {
  if (transition.of === 'job') {
    const parentTask = job.labels?.[labels.parentTask];
    if (parentTask && event.type === 'created') return { type: 'begun', parentTask, child: job.key, at: event.at };
    const run = { job, version: program as Version, parent: undefined };
    return parentTask && job.end ? { type: 'ended', parentTask, verdict: verdictOf(run) } : undefined;
  }
  const { task, node } = transition;
  if (task.endedAt === undefined || !node || shownSteps.get(node)?.task.type !== 'SUB_WORKFLOW') return undefined;
  const child = childOf(task.away?.progress);
  // A result that names the child came of its end.
  return child && !childOf(task.result) ? { type: 'givenUp', child, at: event.at } : undefined;
}

function verdictOf(run: Run): Verdict {
  const { id, status, reason = '', output } = lookup.workflow(run);
  const result = { ...objectOf(output()), subWorkflowId: id };
  if (status === 'COMPLETED') return { type: 'output', result };
  const code = status === 'TERMINATED' ? codes.cancelled : status === 'TIMED_OUT' ? codes.childTimedOut : codes.failed;
  return failedVerdict(code, `Sub workflow ${id} failure reason: ${reason.slice(0, 1000)}`, result);
}
