import type { Brokers } from '../../../brokers/brokers.js';
import { defaultRetry, type Node, type RetryPolicy } from '../../../core/plan.js';
import type { Work } from '../../../engine/action.js';
import type { Pipeline } from '../../../pipeline/load.js';
import { pipelineOf } from '../../../pipeline/written.js';
import { brokerNode } from '../../../steps/broker/action.js';
import type { Written } from '../../../store/definitions.js';
import { Fault } from '../../../value/fault.js';
import { getMember, type JsonObject } from '../../../value/json.js';
import { defaultLimits } from '../../../value/limits.js';
import { parse } from '../../../value/parse.js';
import type { Scope } from '../../../value/scope.js';
import { stringify } from '../../../value/stringify.js';
import type { ToolStep, Workflow } from '../config/workflows.js';
import { type Heard, isFinal, messageIn } from '../messages.js';
import { httpWork } from './call.js';
import { envelopeOf, firstInput, httpInput, laterInput } from './mapping.js';
import { readHeard } from './read.js';
import { httpTools, otherHttpTool } from './tools.js';

export const dialect = 'anuvaad';
const connectAttempts = 3;

export const writtenAs = (workflow: Workflow): Written => ({
  name: workflow.code,
  dialect,
  source: stringify(workflow),
  context: null,
});

/** Its jobs are the requests from Kafka that were refused. Each fails at once, for its sender to find. */
export const rejections: Written = { name: 'anuvaad-rejected', dialect, source: 'null', context: null };

export const workflowIn = ({ source }: Written) => parse(source) as unknown as Workflow | null;

export function compileWorkflow(written: Written, brokers: Brokers): Pipeline {
  const workflow = workflowIn(written);
  const steps = workflow ? stepsOf(workflow, brokers) : [{ kind: 'set' as const, id: 'validate', value: reject }];
  const yields = (scope: Scope) =>
    steps.map(({ id }) => outputOf(scope, id)).findLast((output) => output !== undefined) ?? null;
  return pipelineOf(written, { steps, yields, timeoutMs: workflow?.deadlineMs });
}

function reject({ input }: Scope): never {
  const { code = 'WFLOW_INITIATE_ERROR', message = 'it was rejected' } = Object((input as JsonObject).rejection);
  throw new Fault(stringOf(code), stringOf(message));
}

const stringOf = (value: unknown) => (typeof value === 'string' ? value : '');

const resultOf = ({ steps }: Scope, id: string) => getMember(steps as JsonObject, id) as Heard | undefined;

function outputOf(scope: Scope, id: string | undefined) {
  const heard = id === undefined ? undefined : resultOf(scope, id);
  return heard ? messageIn(heard).output : undefined;
}

function retryOf({ attempts, delayMs = defaultRetry.delayMs }: ToolStep, byDefault: number): RetryPolicy {
  return { attempts: attempts ?? byDefault, delayMs, maxDelayMs: Math.max(delayMs, defaultRetry.maxDelayMs) };
}

function stepsOf(workflow: Workflow, brokers: Brokers): Node<Work>[] {
  const { code } = workflow;
  const tools = workflow.steps.map(({ tool }) => tool);
  const ids = tools.map((tool, order) => (tools.indexOf(tool) < order ? `${tool} (${order})` : tool));
  if (workflow.type === 'SYNC') {
    return workflow.steps.map((step, order) => {
      const id = ids[order] as string;
      const { tool = step.tool, forms } = httpTools.get(step.tool) ?? otherHttpTool;
      const envelope = (scope: Scope) =>
        envelopeOf(scope, code, 0, tool, httpInput(forms, scope.input as JsonObject, outputOf(scope, ids[order - 1])));
      const work = httpWork(id, step, order === ids.length - 1, envelope);
      const retry = retryOf(step, connectAttempts);
      // A call that timed out did arrive.
      const delayAfter: RetryPolicy['delayAfter'] = (error) => (error.code === 'timeout' ? undefined : retry.delayMs);
      return { kind: 'action', id, work, retry: step.attempts ? retry : { ...retry, delayAfter } };
    });
  }
  return workflow.steps.map((step, order) => {
    const before = ids[order - 1];
    const goesOn = (scope: Scope) => {
      const last = resultOf(scope, before as string);
      return Boolean(last) && !isFinal(last as Heard);
    };
    const prepare = (scope: Scope) => {
      const request = scope.input as JsonObject;
      const input =
        order === 0 ? firstInput(step, request) : laterInput(step, request, outputOf(scope, before) ?? null);
      return { channel: step.input, value: stringify(envelopeOf(scope, code, order, step.tool, input)) };
    };
    const awaits = {
      read: (scope: Scope) => readHeard(step, order, scope),
      timeoutMs: step.timeoutMs,
      resultBytesMax: defaultLimits.replyBytes,
    };
    return brokerNode(
      { id: ids[order] as string, when: order === 0 ? undefined : goesOn, retry: retryOf(step, 1), awaits },
      { brokers, broker: 'kafka', channel: step.input, prepare },
    );
  });
}
