import { type ActionNode, defaultRetry, type Evaluate, type Node } from '../../core/plan.js';
import type { Work } from '../../engine/action.js';
import type { Endpoint } from '../../http/endpoint.js';
import { getMember, type Json, type JsonObject } from '../../value/json.js';
import { compileCall } from './call.js';
import { pivotSteps } from './pivot.js';
import { byPattern, bySelection, compileCondition } from './reply.js';
import type { ServiceSettings } from './service-settings.js';
import { textOf } from './template.js';

/** The steps of one module. */
export function moduleSteps(id: string, settings: ServiceSettings, endpoint: Endpoint): Node<Work>[] {
  const { reply, outputField, delayMs, timeoutMs } = settings;
  const when = compileRequirement(settings.requirement);
  const into = [outputField];
  const delay: Node<Work>[] =
    delayMs > 0 ? [{ kind: 'wait', id: `${id}.delay`, until: ({ clock }) => clock + delayMs }] : [];
  const call: ActionNode<Work> = {
    kind: 'action',
    id,
    retry: {
      ...defaultRetry,
      delayMs: Math.max(defaultRetry.delayMs, delayMs),
      maxDelayMs: Math.max(defaultRetry.maxDelayMs, delayMs),
    },
    work: {
      label: id,
      action: compileCall(settings, endpoint),
      service: endpoint.service,
      timeoutMs,
      pendingTimeoutMs: timeoutMs,
      resendDelayMs: delayMs,
      cacheMs: 0,
      reusable: true,
    },
  };
  if (reply.kind === 'polling') {
    const holds = compileCondition(reply.selection.paths, reply.selection.deleteString, reply.awaited);
    const until: Evaluate<boolean> = ({ output }) => holds(output as Json);
    const { pick } = bySelection(reply.selection);
    const steps = [...delay, call];
    return [{ kind: 'loop', id: `${id}.polling`, when, steps, until, max: Number.POSITIVE_INFINITY, pick, into }];
  }
  const before = delay.map((wait) => ({ ...wait, when }));
  if (reply.kind === 'pivot') return [...before, ...pivotSteps({ ...call, when }, reply, outputField)];
  const reading = reply.kind === 'pattern' ? byPattern(reply.pattern) : bySelection(reply.selection);
  return [...before, { ...call, ...reading, when, into }];
}

function compileRequirement(requirement: ServiceSettings['requirement']): Evaluate<boolean> | undefined {
  if (!requirement) return undefined;
  const { field, pattern } = requirement;
  return ({ doc }) => {
    const value = getMember(doc as JsonObject, field) ?? null;
    return value !== null && pattern.find(textOf(value)) !== undefined;
  };
}
