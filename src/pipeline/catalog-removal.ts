import type { ActionNode } from '../core/plan.js';
import type { Action, Work } from '../engine/action.js';
import type { Json, JsonObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { Scope } from '../value/scope.js';
import { toText } from '../value/stringify.js';
import type { Place } from './expressions.js';
import type { StepSettings } from './schema.js';
import type { Unit } from './unit.js';

/** Tells `--prune` how to undo a catalog step. Without an `id` a record is known by its bytes, which are gone by then. */
export function noteCatalogRemoval(
  unit: Unit,
  settings: StepSettings,
  { retry, work }: Pick<ActionNode<Work>, 'retry' | 'work'>,
  at: Path,
  place: Place,
): void {
  const written = (settings.catalog as JsonObject).id;
  if (written === undefined) return;
  const template = unit.expressions.template(written, [...at, 'catalog', 'id'], place, 'error');
  const idOf = (scope: Scope) => toText(template.evaluate(scope) as Json);
  const action: Action<string> = {
    prepare: idOf,
    async send(id, call) {
      await call.catalog?.remove(id);
      return { type: 'output', result: null };
    },
  };
  unit.removals.push({
    node: { id: settings.id, kind: 'action', retry, work: { ...work, action, cost: undefined, batching: undefined } },
    target: (scope) => ({ index: '', id: idOf(scope) }),
    ...{ reads: template.reads, defaultsId: false, called: unit.stepPrefix !== '' },
  });
}
