import type { Evaluate, FanNode, Node } from '../core/plan.js';
import type { RunnablePlan, Work } from '../engine/action.js';
import { Fault } from '../value/fault.js';
import { describeType, isObject, type Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { Body } from './common.js';
import type { Place } from './expressions.js';
import type { ControlSettings } from './schema.js';
import type { Unit } from './unit.js';

// The steps that start child jobs: `forEach`, `split` and `call`.

export async function compileCall(
  unit: Unit,
  { pipeline, input = '${doc}' }: ControlSettings['call'],
  at: Path,
  place: Place,
): Promise<Body> {
  const template = unit.expressions.template(input, [...at, 'input'], place, 'omit');
  const items: Evaluate<Json[]> = (scope) => {
    const value = template.evaluate(scope);
    if (!isObject(value))
      throw new Fault('expression', `a called pipeline's "input" must be an object, not ${describeType(value)}`);
    return [value];
  };
  const body = await unit.loadPipeline(pipeline, [...at, 'pipeline']);
  return fan({ type: 'call' }, items, body ?? bodyOf(unit, [], 'document'), 1, 'fail');
}

export function compileItems(unit: Unit, value: Json, at: Path, place: Place): Evaluate<Json[]> {
  const { expressions } = unit;
  const template =
    typeof value === 'string'
      ? expressions.expression(value, at, place, 'omit')
      : expressions.template(value, at, place, 'omit');
  return (scope) => {
    const items = template.evaluate(scope);
    if (!Array.isArray(items)) throw new Fault('expression', `"in" must be a list, not ${describeType(items)}`);
    return items;
  };
}

export function fan(
  mode: FanNode['mode'],
  items: Evaluate<Json[]>,
  body: RunnablePlan,
  concurrency: number | undefined,
  onItemError: FanNode['onItemError'],
): Body {
  return { kind: 'fan', mode, items, body, concurrency: concurrency ?? Number.POSITIVE_INFINITY, onItemError };
}

export function bodyOf(unit: Unit, steps: Node<Work>[], yields: RunnablePlan['yields']): RunnablePlan {
  return { name: unit.name, steps, yields, documentBytesMax: unit.limits.documentBytes };
}
