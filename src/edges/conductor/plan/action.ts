import { setTimeout as sleep } from 'node:timers/promises';
import type { Cause } from '../../../core/events.js';
import { isTimeout } from '../../../core/fold-attempt.js';
import type { ActionNode, Awaiting } from '../../../core/plan.js';
import type { Call, Work } from '../../../engine/action.js';
import { Problem } from '../../../hub/problem.js';
import { type Outcome, plainService, type Service } from '../../../services/service.js';
import { Fault, messageOf } from '../../../value/fault.js';
import type { JsonObject } from '../../../value/json.js';
import type { Scope, Trace } from '../../../value/scope.js';
import { objectOf, type Task, type TaskDef, taskDefSchema } from '../definition/model.js';
import { jobOf } from '../expression/context.js';
import { codes, failedVerdict } from '../run.js';
import { inputOf, taskDefOf } from './input.js';
import { type Address, type Given, idOf, type Perform, shown, type Unit } from './unit.js';

// A task definition's retries and timeouts, as the engine's policy for an action.

const defaults = taskDefSchema.parse({ name: 'defaults' });
const secondsMax = 2 ** 31 - 1;
const storeTriesMax = 5;

const local = plainService('conductor', 256);

function workOf(label: string, perform: Perform, service = local): Work {
  const action = { prepare: ({ given }: Scope) => objectOf(given), send: perform };
  const never = Number.POSITIVE_INFINITY;
  return { label, action, service, timeoutMs: never, pendingTimeoutMs: never, cacheMs: 0, reusable: false };
}

/** A step that is no task of Conductor's, and has one attempt. */
export function ownActionOf(id: string, perform: Perform): ActionNode<Work> {
  return { kind: 'action', id, work: workOf(id, patient(perform)), retry: { attempts: 1, delayMs: 0, maxDelayMs: 0 } };
}

export function policyOf(unit: Unit, task: Task): TaskDef | undefined {
  const own = taskDefOf(unit, task);
  return own ?? (task.type === 'SIMPLE' && task !== unit.forked ? { ...defaults, name: task.name } : undefined);
}

export interface ActionParts {
  perform?: Perform;
  given?: Given;
  service?: Service;
  awaits?: Awaiting | undefined;
  /** The response timeout applies. */
  leased?: boolean;
}

export function actionOf(unit: Unit, task: Task, parts: ActionParts): ActionNode<Work> {
  const id = idOf(unit, task);
  const def = policyOf(unit, task);
  const traceOf = (scope: Scope) => scope.traces?.get(id) as Trace;
  const enforced = def?.timeoutPolicy === 'ALERT_ONLY' ? undefined : def;
  const timeoutMs = enforced?.timeoutSeconds ? enforced.timeoutSeconds * 1000 : undefined;
  const endsRun = ({ code }: Cause) =>
    def?.timeoutPolicy === 'TIME_OUT_WF' && isTimeout(code) && code !== 'timeout.lease' && code !== codes.childTimedOut;
  const work = workOf(id, parts.perform ?? (async () => ({ type: 'output', result: {} })), parts.service);
  const awaits = parts.awaits && {
    ...parts.awaits,
    timeoutMs,
    leaseMs: parts.leased && def?.responseTimeoutSeconds ? def.responseTimeoutSeconds * 1000 : undefined,
    expiry: (scope: Scope) =>
      [parts.awaits?.expiry?.(scope), ...(enforced ? expiriesOf(enforced, traceOf(scope)) : [])].reduce(
        (first, each) => (each && (!first || each.at < first.at) ? each : first),
      ),
  };
  return shown(unit, task, {
    kind: 'action',
    id,
    given: parts.given ?? inputOf(unit, task),
    onError: (error) => task.optional && !endsRun(error),
    awaits,
    work: { ...work, timeoutMs: timeoutMs ?? work.timeoutMs },
    retry: {
      ...{ attempts: Number.POSITIVE_INFINITY, delayMs: 0, maxDelayMs: 0 },
      delayAfter(error, scope, jitter) {
        const { retries, firstAt } = traceOf(scope);
        if (!def || retries >= (task.retryCount ?? def.retryCount) || endsRun(error)) return undefined;
        if (def.totalTimeoutSeconds > 0 && scope.clock >= firstAt + def.totalTimeoutSeconds * 1000) return undefined;
        return delaySecondsOf(def, retries) * 1000 + Math.round(jitter * def.backoffJitterMs);
      },
    },
  });
}

/** @param retries Those of the attempt that failed. */
export function delaySecondsOf(def: TaskDef, retries: number): number {
  const factors = {
    FIXED: 1,
    LINEAR_BACKOFF: def.backoffScaleFactor * (retries + 1),
    EXPONENTIAL_BACKOFF: 2 ** Math.min(retries, 31),
  };
  return Math.min(def.retryDelaySeconds * factors[def.retryLogic], def.maxRetryDelaySeconds || secondsMax);
}

function* expiriesOf({ pollTimeoutSeconds, totalTimeoutSeconds }: TaskDef, { dueAt, firstAt }: Trace) {
  const after = (from: number, seconds: number, code: string, message: string) => ({
    at: from + seconds * 1000,
    verdict: { type: 'retry', error: { code, message: `${message} of ${seconds} seconds` } } as const,
  });
  if (pollTimeoutSeconds && dueAt !== undefined)
    yield after(dueAt, pollTimeoutSeconds, 'timeout.poll', 'the task was not polled within its poll timeout');
  if (totalTimeoutSeconds)
    yield after(firstAt, totalTimeoutSeconds, 'timeout.total', 'the task exceeded total timeout');
}

export function failure(message: string, result?: JsonObject, code = codes.failed): Outcome {
  return failedVerdict(code, message, result);
}

export function addressOf({ scope }: Call, id: string): Address {
  return { job: jobOf(scope), task: Number(scope.traces?.get(id)?.task) };
}

/** Asks something of our own server, whose being busy or briefly away is no failure of the task. */
export function patient(perform: Perform): Perform {
  return async (input, call) => {
    for (let tries = 1; ; tries++) {
      try {
        return await perform(input, call);
      } catch (error) {
        const busy = error instanceof Problem && (error.status === 429 || error.status === 503);
        const refused = error instanceof Problem || error instanceof Fault;
        if (call.signal.aborted || (!busy && (refused || tries >= storeTriesMax))) return failure(messageOf(error));
        await sleep(500);
      }
    }
  };
}
