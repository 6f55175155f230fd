import { type Evaluate, type Node, nodesOf } from '../core/plan.js';
import type { RunnablePlan, Work } from '../engine/action.js';
import type { Read } from '../expression/reads.js';
import type { Target } from '../steps/index/bulk.js';
import { Fault } from '../value/fault.js';
import type { JsonObject } from '../value/json.js';

/** How to undo one index step for a file of which only the path is left. */
export interface Removal {
  node: Node<Work>;
  target: Evaluate<Target>;
  /** What the step's `name` and `id` read. */
  reads: readonly Read[];
  /** It has no `id`, so it takes the document's own if a step gives it one. */
  defaultsId: boolean;
  /** It stands in a called pipeline, whose input is not the file. */
  called: boolean;
}

/** Takes the documents of `vanished`, and removes what a pipeline indexed for those files. */
export interface Pruning {
  plan: RunnablePlan;
  /** Why that cannot be done, if it cannot. */
  objection: string | undefined;
  /** Equal keys mean the same record. A step that can make no id of the path has written none. */
  targetsOf(path: string): { step: string; key: string }[];
}

/** The document of a file that is gone. `steps` are those whose records are to go. */
export function vanished(path: string, steps: string[] = []): JsonObject {
  return { path, file: { $blob: '' }, steps };
}

export function compilePruning(plan: RunnablePlan, removals: Removal[]): Pruning | undefined {
  if (removals.length === 0) return undefined;
  // A step that merges its output in at the top writes `.`.
  const written = new Set(Array.from(nodesOf(plan), ({ node: { into } }) => into && (into[0] ?? '.')));
  const isPath = ({ path: [name, key] }: Read) =>
    key === 'path' && (name === 'input' || (name === 'doc' && !written.has(key)));
  const blind = removals.find(
    ({ reads, defaultsId, called }) =>
      called || !reads.every(isPath) || (defaultsId && (written.has('id') || written.has('.'))),
  );
  const steps = removals.map(
    ({ node }): Node<Work> => ({
      ...node,
      when: ({ input }) => ((input as JsonObject).steps as string[]).includes(node.id),
    }),
  );
  return {
    plan: { name: `${plan.name} (prune)`, steps, yields: 'document', documentBytesMax: plan.documentBytesMax },
    objection:
      blind &&
      `step "${blind.node.id}" must be in the pipeline's own file, and its "name" and "id" must follow from the path alone, as in id: "\${input.path}"`,
    targetsOf: (path) =>
      removals.flatMap(({ node, target }) => {
        const input = vanished(path);
        try {
          return { step: node.id, key: JSON.stringify([node.id, target({ doc: input, input, clock: 0, seed: '' })]) };
        } catch (error) {
          if (!(error instanceof Fault)) throw error;
          return [];
        }
      }),
  };
}
