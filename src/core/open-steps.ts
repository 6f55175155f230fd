import type { Block, Job } from './job.js';
import type { Node, Plan } from './plan.js';

/** A block, and the step of the plan that it stands at. */
export interface Stand<Work = unknown> {
  block: Block;
  node: Node<Work>;
}

/** Where each of a job's blocks stands, outermost first. */
export function standsOf<Work>(plan: Plan<Work>, job: Job): Stand<Work>[] {
  const stands: Stand<Work>[] = [];
  const visit = (block: Block, steps: Node<Work>[] | undefined) => {
    const node = steps?.[block.done];
    if (!node) return;
    stands.push({ block, node });
    const { blocks = [], choice = 0 } = block.open ?? {};
    for (const [index, inner] of blocks.entries()) {
      if (node.kind === 'loop') visit(inner, node.steps);
      else if ('branches' in node) visit(inner, node.branches[node.kind === 'switch' ? choice : index]?.steps);
    }
  };
  visit(job.root, plan.steps);
  if (job.recovery) visit(job.recovery.block, plan.onFailure);
  return stands;
}
