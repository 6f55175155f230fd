import type { ActionNode, Node } from '../../core/plan.js';
import type { RunnablePlan, Work } from '../../engine/action.js';
import { getMember, type Json, type JsonObject } from '../../value/json.js';
import { defaultLimits } from '../../value/limits.js';
import type { Scope } from '../../value/scope.js';
import { compileItems, compileSelection } from './reply.js';
import type { ReplySettings } from './service-settings.js';
import { compileText } from './template.js';

/** The output of a pivot's call. */
type Pivot = { name: string; values: Json[] };

const indexStepOf = (id: string) => `${id}.item`;
const outputOf = ({ steps }: Scope, id: string) => getMember(steps as JsonObject, id);

/** The call, and the split of the record into a copy per item. `planOf` gives the split its steps. */
export function pivotSteps(
  call: ActionNode<Work>,
  reply: ReplySettings & { kind: 'pivot' },
  field: string,
): Node<Work>[] {
  const { id } = call;
  const itemsOf = compileItems(reply.path);
  const { read, warn } = compileSelection(reply.selection);
  const nameOf = compileText(reply.id, 'pivotId');
  const pivotOf = (scope: Scope) => outputOf(scope, id) as Pivot;
  // The requirement is not asked again, as these steps may change the field that it reads.
  const called = (scope: Scope) => outputOf(scope, id) !== undefined;
  const hasItems = (scope: Scope) => called(scope) && pivotOf(scope).values.length > 0;
  return [
    {
      ...call,
      pick: ({ doc, result }): Pivot => ({
        name: nameOf(doc as JsonObject),
        values: itemsOf(result as Json).map(read),
      }),
      warn({ result }) {
        const items = itemsOf(result as Json);
        return items.length > 0 ? warn(items) : `the reply has no items at pivotPath "${reply.path}"`;
      },
    },
    { kind: 'set', id: `${id}.pivotId`, when: called, value: (scope) => pivotOf(scope).name, into: [reply.name] },
    {
      kind: 'fan',
      id: `${id}.pivot`,
      when: called,
      mode: { type: 'split', as: [field] },
      items: (scope) => (hasItems(scope) ? pivotOf(scope).values : [[]]),
      body: planOf('', []),
      concurrency: Number.POSITIVE_INFINITY,
      onItemError: 'continue',
    },
    { kind: 'set', id: indexStepOf(id), when: hasItems, value: ({ index }) => index as number },
  ];
}

/** Which item the record is at each pivot that split it, as in `-0-2`. */
export function itemSuffix(scope: Scope, moduleIds: string[]): string {
  return moduleIds
    .map((id) => outputOf(scope, indexStepOf(id)))
    .map((index) => (index === undefined ? '' : `-${index}`))
    .join('');
}

/** The steps after a split are its copies', and the record's own where the split is skipped. */
export function planOf(name: string, steps: Node<Work>[]): RunnablePlan {
  const plan = (own: Node<Work>[]): RunnablePlan => ({
    name,
    steps: own,
    yields: 'document',
    documentBytesMax: defaultLimits.documentBytes,
  });
  for (const [index, node] of steps.entries()) if (node.kind === 'fan') node.body = plan(steps.slice(index + 1));
  return plan(steps);
}
