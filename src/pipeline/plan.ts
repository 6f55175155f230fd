import type { RunnablePlan } from '../engine/action.js';
import type { Json } from '../value/json.js';
import { defaultLimits, type Limits } from '../value/limits.js';
import { branchOf, type Cursor, idsOf } from './cursor.js';
import type { PipelineSettings } from './schema.js';
import { compileSteps } from './steps.js';
import type { Unit } from './unit.js';

export async function compilePlan(unit: Unit, settings: PipelineSettings): Promise<RunnablePlan> {
  const { output, onFailure } = settings;
  const start: Cursor = {
    names: new Set(['doc', 'input', 'steps', 'job']),
    steps: new Set(),
    taken: new Set(),
    subject: 'doc',
  };
  const end = branchOf(start, ...(settings.steps.some(({ split }) => split) ? (['item', 'index'] as const) : []));
  for (const id of idsOf(settings.steps, false)) end.steps.add(id);
  const template = output === undefined ? undefined : unit.expressions.template(output, ['output'], end, 'omit');
  const yields: RunnablePlan['yields'] = template ? (scope) => template.evaluate(scope) as Json : 'document';
  const steps = await compileSteps(unit, settings.steps, ['steps'], branchOf(start), yields);
  const afterFailure = branchOf({ ...start, steps: end.steps, taken: end.steps }, 'error');
  return {
    name: unit.name,
    steps,
    yields,
    onFailure: onFailure && (await compileSteps(unit, onFailure, ['onFailure'], afterFailure)),
    timeoutMs: settings.timeout,
    runTimeoutMs: settings.runTimeout,
    documentBytesMax: unit.limits.documentBytes,
  };
}

export function limitsOf({ limits }: PipelineSettings): Limits {
  return {
    documentBytes: limits?.documentSize ?? defaultLimits.documentBytes,
    replyBytes: limits?.replySize ?? defaultLimits.replyBytes,
    expressionMs: limits?.expressionTime ?? defaultLimits.expressionMs,
    scriptMemoryBytes: limits?.scriptMemory ?? defaultLimits.scriptMemoryBytes,
    expressionMemoryBytes: limits?.expressionMemory ?? defaultLimits.expressionMemoryBytes,
  };
}
