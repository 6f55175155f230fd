import type { Json } from '../../value/json.js';
import { tooLarge } from '../../value/limits.js';
import { measure } from '../../value/measure.js';
import { causeOf } from '../finish.js';
import type { Attempt, Block, Job } from '../job.js';
import { handOver } from '../nodes/action.js';
import { standsOf } from '../open-steps.js';
import type { ActionNode, Plan, Reading } from '../plan.js';
import { scopeOfCall } from '../scope.js';
import type { Turn } from '../turn.js';
import { type Annotation, annotate, refusesRepeat } from './remark.js';
import { settle, type Verdict } from './settle.js';

/**
 * Whom a message is for, and so what fences it: one task; the attempts that repeat one call; or any attempt at the
 * step with this key or id. With none of them, the first step that awaits anything.
 */
export type Addressee = { task?: number; call?: number; key?: string; step?: string };

/** What the outside says of a task that was handed over. */
export type Reply = { to: Addressee } & (
  | { type: 'claim'; worker?: string | undefined }
  | { type: 'result'; verdict: Verdict }
  | { type: 'progress'; progress?: Json | undefined }
  /** Back on its queue, to be claimed again after a while. */
  | { type: 'release'; afterMs: number; progress?: Json | undefined }
  /** For the step to read. If it is taken, its annotation is made with it; the note's id fences a repeat. */
  | { type: 'reply'; body: Json; annotation?: Annotation | undefined }
);

export interface Awaited<Work = unknown> {
  block: Block;
  node: ActionNode<Work>;
  attempt: Attempt;
}

export function findAwaited<Work>(plan: Plan<Work>, job: Job, to: Addressee): Awaited<Work> | undefined {
  if (job.end) return undefined;
  for (const { block, node } of standsOf(plan, job)) {
    const attempt = block.open?.attempt;
    if (node.kind !== 'action' || !node.awaits || !attempt || block.open?.failure) continue;
    // Between two attempts a step still takes a result. One that was given up does not.
    if (attempt.task === undefined && attempt.retryAt === undefined) continue;
    if (to.task !== undefined && to.task !== attempt.task) continue;
    if (to.call !== undefined && (to.call !== attempt.call || (attempt.task === undefined && attempt.fresh))) continue;
    if ((to.key ?? attempt.key) === attempt.key && (to.step ?? node.id) === node.id) return { block, node, attempt };
  }
  return undefined;
}

export function reply(turn: Turn, message: Reply): void {
  const annotation = message.type === 'reply' && message.annotation;
  if (annotation && refusesRepeat(turn, annotation)) return;
  take(turn, message);
  if (annotation && !turn.refusal) annotate(turn, annotation);
}

function take(turn: Turn, message: Reply): void {
  const awaited = findAwaited(turn.plan, turn.job, message.to);
  if (!awaited) {
    turn.refuse('stale', 'the task is no longer open');
    return;
  }
  const { block, node, attempt } = awaited;
  const { task, away } = attempt;
  const { now } = turn.moment;
  const said = message.type === 'reply' ? read(turn, awaited, message.body) : message;
  const news = said.type === 'result' ? said.verdict : said;
  if (news.type === 'ignore') turn.refuse('ignored', news.reason);
  else if (task === undefined && news.type !== 'output') turn.refuse('stale', 'the attempt has ended');
  else if (news.type === 'claim') {
    if (!away || away.taken || away.dueAt > now) turn.refuse('stale', 'the task is not on its queue');
    else turn.emitAt(block, node.id, { type: 'claimed', task: task as number, worker: news.worker });
  } else if (news.type === 'progress') {
    // Word from the service shows that it has the work, though its answer to the call is not in yet.
    if (!away) handOver(turn, block, node);
    if (attempt.away)
      turn.emitAt(block, node.id, { type: 'progressed', task: task as number, progress: news.progress });
  } else if (news.type === 'release') {
    const { afterMs, progress } = news;
    if (away?.queue === undefined) turn.refuse('conflict', 'the task has no queue to go back to');
    else turn.emitAt(block, node.id, { type: 'released', task: task as number, until: now + afterMs, progress });
  } else {
    const ms = away?.startedAt === undefined ? undefined : now - away.startedAt;
    settle(turn, { type: 'settle', block, node, task, verdict: withinLimit(news, node), call: { ms } });
    if (turn.events.length === 0) turn.refuse('stale', 'the attempt has ended');
  }
}

function withinLimit(verdict: Verdict, { awaits }: ActionNode): Verdict {
  const bytesMax = awaits?.resultBytesMax;
  if (verdict.type !== 'output' || bytesMax === undefined) return verdict;
  try {
    if (measure(verdict.result ?? null) > bytesMax) throw tooLarge('reply', bytesMax);
    return verdict;
  } catch (error) {
    return { type: 'fail', error: causeOf(error) };
  }
}

function read(turn: Turn, { block, node, attempt }: Awaited, body: Json): Reading {
  try {
    const reading = node.awaits?.read?.({ ...scopeOfCall(turn.job, block, attempt), result: body });
    return reading ?? { type: 'output', result: body };
  } catch (error) {
    return { type: 'fail', error: causeOf(error) };
  }
}
