import type { Node } from '../core/plan.js';
import type { Work } from '../engine/action.js';
import { formatPath } from '../value/path.js';

/** A plan's steps as a tree, whatever their dialect. */
export function outlineOf(steps: readonly Node<Work>[]): object[] {
  return steps.map((node) => ({
    id: node.id,
    kind: node.kind === 'fan' ? node.mode.type : node.kind,
    conditional: node.when && true,
    into: node.into && formatPath(node.into),
    ...particularsOf(node),
  }));
}

function particularsOf(node: Node<Work>): object {
  switch (node.kind) {
    case 'action': {
      const { awaits, work } = node;
      // A step without a service has one of its own, named after it.
      const service = work.service.name === work.label ? undefined : work.service.name;
      return { service, awaits: awaits && (awaits.queue ? 'worker' : 'reply') };
    }
    case 'wait':
      return { awaits: node.signal && 'signal' };
    case 'switch':
      return {
        branches: node.branches.map(({ when, steps }) => ({
          name: when ? undefined : 'otherwise',
          steps: outlineOf(steps),
        })),
      };
    case 'parallel':
      return { branches: node.branches.map(({ name, steps }) => ({ name, steps: outlineOf(steps) })) };
    case 'loop':
      return { branches: [{ steps: outlineOf(node.steps) }] };
    case 'fan':
      // A split's steps are those that follow it.
      if (node.mode.type === 'split') return {};
      return {
        pipeline: node.mode.type === 'call' ? node.body.name : undefined,
        branches: [{ steps: outlineOf(node.body.steps) }],
      };
    default:
      return {};
  }
}
