import * as z from 'zod';
import type { Claim } from '../../../engine/message.js';
import { Problem, problemOf } from '../../../hub/problem.js';
import type { Report } from '../../../hub/queues.js';
import { readText } from '../../../server/body.js';
import { hangUpOf } from '../../../server/route.js';
import { isObject, type JsonObject } from '../../../value/json.js';
import { isName } from '../../../value/name.js';
import type { About } from '../about.js';
import { fields, numberOf, objectOf, payload, seconds } from '../definition/model.js';
import { read } from '../definition/validate.js';
import type { Conductor } from '../host.js';
import { locateTask, taskWithin } from '../ids.js';
import { queueIn } from '../polls.js';
import { codes, failedVerdict } from '../run.js';
import type { Tenants } from '../runs.js';
import { aboutStep, taskView } from '../view.js';
import { type Add, type Call, noContent } from './app.js';

const pollMsDefault = 100;
const claimsMax = 1000;
const logsPerUpdateMax = 10;
const logBytesMax = 64 * 1024;

export const resultStatus = z.enum(['IN_PROGRESS', 'COMPLETED', 'FAILED', 'FAILED_WITH_TERMINAL_ERROR', 'CANCELED']);
const failureCodes = { FAILED: codes.failed, FAILED_WITH_TERMINAL_ERROR: codes.terminal, CANCELED: codes.cancelled };

const resultSchema = fields({
  workflowInstanceId: z.string().min(1),
  taskId: z.string().min(1),
  status: resultStatus.default('IN_PROGRESS'),
  outputData: payload.default({}),
  reasonForIncompletion: z.string().default(''),
  callbackAfterSeconds: seconds.default(0),
  workerId: z.string().optional(),
  logs: z.array(payload).default([]),
  extendLease: z.boolean().default(false),
});

/** IN_PROGRESS from a worker gives the task back, for later. */
export function reportOf(status: z.output<typeof resultStatus>, output: JsonObject, reason = '', afterMs = 0): Report {
  if (status === 'IN_PROGRESS') return { type: 'release', afterMs, progress: output };
  if (status === 'COMPLETED') return { type: 'result', verdict: { type: 'output', result: output } };
  return { type: 'result', verdict: failedVerdict(failureCodes[status], reason.slice(0, 500), output) };
}

/** Gives the engine's answer. A task that has no queue to go back to only shows its progress. */
export async function report({ hub }: Conductor, job: string, task: string, said: Report, tenants: Tenants) {
  const to = { task: Number(task) || 0 };
  let answer = await hub.tell(job, { ...said, to }, tenants);
  if (said.type === 'release' && answer.refusal?.code === 'conflict')
    answer = await hub.tell(job, { type: 'progress', progress: said.progress, to }, tenants);
  if (answer.refusal?.code === 'unavailable') throw problemOf(answer.refusal);
  return answer;
}

export function workerRoutes(add: Add, conductor: Conductor): void {
  const { hub, polls, runs } = conductor;

  async function taskOf({ job, task, input, about, pipelineId, leaseMs = 0, particulars }: Claim) {
    const native = async (): Promise<About> => {
      const workflowType = (await hub.pipelines.get(pipelineId)).definition.name;
      const own = aboutStep({ workflowInstanceId: job, workflowType, correlationId: particulars.externalId }, task);
      return { ...own, responseTimeoutSeconds: Math.max(1, Math.floor(leaseMs / 1000)) };
    };
    const known = (about as About | undefined) ?? (await native());
    return taskView(
      job,
      task,
      known,
      'IN_PROGRESS',
      isObject(input) ? input : { input },
      objectOf(task.away?.progress),
    );
  }

  /** Workers back off for minutes after an error, so a server that cannot give tasks now gives none. */
  async function claim(
    { caller, reply }: Call,
    queue: string,
    worker: string | undefined,
    max = 1,
    waitMs = pollMsDefault,
  ) {
    const options = { max: Math.min(max, claimsMax), waitMs, worker: worker?.slice(0, 200), signal: hangUpOf(reply) };
    const claims = await hub.queues.claim(caller.tenant, queue, options).catch((error) => {
      if (error instanceof Problem && error.status === 503) return [];
      throw error;
    });
    return Promise.all(claims.map(taskOf));
  }

  async function poll(call: Call, max?: number, waitMs?: number) {
    const {
      caller,
      params: { name = '' },
      text,
    } = call;
    const queue = queueIn(text('domain'), name);
    if (!isName(queue) || max === 0) return [];
    polls.note(caller.tenant, name, text('domain'), text('workerid')?.slice(0, 200));
    return claim(call, queue, text('workerid'), max, waitMs);
  }

  /** Logs are notes on the run, as a forked task's job takes none once it has ended. */
  function log(workflowId: string, taskId: string, logs: JsonObject[], tenants: Tenants) {
    const entries = logs.map((each) => ({
      log: `${each.log ?? ''}`.slice(0, logBytesMax),
      taskId,
      createdTime: numberOf(each.createdTime) || Date.now(),
    }));
    return hub.tell(workflowId, { type: 'note', note: { logs: entries } }, tenants);
  }

  /** Gives the queue of a task that has ended. A late or repeated update changes nothing, and is no error. */
  async function update({ body, caller: { tenants } }: Call) {
    const result = read(resultSchema, body);
    const { workflowInstanceId, taskId, status, outputData, reasonForIncompletion, logs, extendLease } = result;
    const own = taskWithin(workflowInstanceId, taskId);
    const { job = '', task = '' } = own
      ? { job: workflowInstanceId, task: own }
      : ((await locateTask(hub.roster, taskId)) ?? {});
    const said = extendLease
      ? { type: 'progress' as const }
      : reportOf(status, outputData, reasonForIncompletion, result.callbackAfterSeconds * 1000);
    const answer = await report(conductor, job, task, said, tenants);
    if (!answer.refusal && logs.length > 0)
      await log(workflowInstanceId, taskId, logs.slice(0, logsPerUpdateMax), tenants);
    const queue = answer.refusal ? (await runs.task(taskId, tenants)).past.task.away?.queue : answer.queue;
    return { ...result, queue: said.type === 'result' ? queue : undefined };
  }

  add('GET /tasks/poll/batch/:name', 'work', (call) => poll(call, call.number('count'), call.number('timeout', 5000)));
  add('GET /tasks/poll/:name', 'work', async (call) => (await poll(call))[0] ?? noContent(call));
  add('POST /tasks', 'work', async (call) => (await update(call)).taskId);
  add('POST /tasks/update-v2', 'work', async (call) => {
    const { queue, workerId } = await update(call);
    if (queue !== undefined) polls.touch(call.caller.tenant, queue);
    return (queue === undefined ? undefined : (await claim(call, queue, workerId))[0]) ?? noContent(call);
  });

  const addLog = async ({ params: { id = '' }, caller, request }: Call) => {
    const text = await readText(request, logBytesMax);
    await log((await runs.task(id, caller.tenants)).view.workflowInstanceId, id, [{ log: text }], caller.tenants);
  };
  add('POST /tasks/:id/log', 'work', addLog, true);
  add('GET /tasks/:id/log', ['read', 'work'], async (call) => {
    const { view } = await runs.task(call.params.id ?? '', call.caller.tenants);
    const { events = [] } = (await hub.reader.read(view.workflowInstanceId)) ?? {};
    const notes = events.flatMap((event) => (event.type === 'noted' ? (objectOf(event.note).logs ?? []) : []));
    const logs = notes.filter((entry) => objectOf(entry).taskId === view.taskId);
    return logs.length > 0 ? logs : noContent(call);
  });
  add(
    'GET /tasks/:id',
    ['read', 'work'],
    async ({ params: { id = '' }, caller }) => (await runs.task(id, caller.tenants)).view,
  );

  const sizes = async (tenant: string) =>
    new Map((await hub.queues.offers.states(tenant)).map(({ queue, queued }) => [queue, queued]));
  add(
    'GET /tasks/queue/size',
    'read',
    async ({ caller, text }) => (await sizes(caller.tenant)).get(queueIn(text('domain'), text('taskType') ?? '')) ?? 0,
  );
  add('GET /tasks/queue/sizes', 'read', async ({ caller, list }) => {
    const all = await sizes(caller.tenant);
    return Object.fromEntries(list('taskType').map((name) => [name, all.get(name) ?? 0]));
  });
  add('GET /tasks/queue/all', 'read', async ({ caller }) => Object.fromEntries(await sizes(caller.tenant)));
  add('GET /tasks/queue/polldata', 'read', ({ caller, text }) =>
    polls.list(caller.tenant).filter(({ queueName }) => queueName === text('taskType')),
  );
  add('GET /tasks/queue/polldata/all', 'read', ({ caller }) => polls.list(caller.tenant));
}
