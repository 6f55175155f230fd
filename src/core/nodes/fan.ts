import { applyChanges } from '../../value/change.js';
import type { Json } from '../../value/json.js';
import { measure } from '../../value/measure.js';
import type { Failure, ItemResult } from '../events.js';
import { abandon, finish } from '../finish.js';
import { asJson } from '../fold.js';
import type { Block, Fan } from '../job.js';
import type { FanNode } from '../plan.js';
import { originOfItem } from '../scope.js';
import { type Progress, type Turn, waiting } from '../turn.js';

/** `forEach`, `split` and `call`: starts children in a window, and joins when the last has ended. */
export function advanceFan(turn: Turn, block: Block, node: FanNode): Progress {
  if (!block.open) {
    const { mode } = node;
    const items = node.items(turn.scope(block));
    measure(items, turn.plan.documentBytesMax);
    // A path that does not fit fails the step here, and not each copy as it is made.
    if (mode.type === 'split') applyChanges(block.lane.document, [{ op: 'set', path: mode.as, value: null }]);
    turn.emitAt(block, node.id, { type: 'fanned', mode, items });
  }
  const fan = block.open?.fan as Fan;
  if (turn.resuming) attachItems(turn, block, node, fan);
  if (node.endsAtStop && fan.stopped) {
    abandon(turn, block);
    const outputs = fan.results.flatMap((result) => (result?.status === 'completed' ? [result.output ?? null] : []));
    return finish(turn, block, node, outputs);
  }
  const doomed = fan.failed.size > 0 && node.onItemError === 'fail';
  if (!doomed) startItems(turn, block, node, fan);
  if (fan.running.size > 0 && !(doomed && node.failsFast)) return waiting;
  const progress = join(turn, block, node, fan);
  if (fan.running.size > 0) abandon(turn, block);
  return progress;
}

export function attachItems(turn: Turn, block: Block, node: FanNode, fan: Fan): void {
  for (const index of fan.running) {
    const job = fan.children[index] as number;
    turn.effects.push({ type: 'attach', block, node, index, job, origin: originOfItem(turn.job, block, index) });
  }
}

function startItems(turn: Turn, block: Block, node: FanNode, fan: Fan): void {
  while (fan.running.size < node.concurrency) {
    const index = fan.redo.at(-1) ?? fan.children.length;
    if (index === fan.items.length) return;
    if (fan.running.size > 0 && node.waitsForEarlier?.(index, fan.items.length)) return;
    // One child always starts, or nested fan-outs could hold all the room and wait for each other.
    if (fan.running.size > 0 && turn.started >= turn.moment.room) {
      turn.cramped = true;
      return;
    }
    const earlier = fan.children[index];
    const job = earlier ?? turn.moment.nextJobId + turn.started;
    turn.started++;
    turn.emitAt(block, node.id, { type: 'spawned', index, job });
    const item = { block, node, index, job, origin: originOfItem(turn.job, block, index) };
    const fanned = block.open?.ordinal as number;
    turn.effects.push(earlier === undefined ? { type: 'spawn', fanned, ...item } : { type: 'attach', ...item });
  }
}

function join(turn: Turn, block: Block, node: FanNode, fan: Fan): Progress {
  const { type } = node.mode;
  if (fan.failed.size > 0 && (node.onItemError === 'fail' || type === 'split')) {
    let first = Number.POSITIVE_INFINITY;
    for (const index of fan.failed) first = Math.min(first, index);
    const error = failureOf(node, fan.results[first]);
    return { type: 'failed', error: type === 'call' ? error : { ...error, item: [first, ...(error.item ?? [])] } };
  }
  const kept = (fan.results as ItemResult[]).filter(({ status }) => status !== 'dropped');
  if (type !== 'forEach' && kept.length === 0) {
    const reason = fan.items.length === 0 ? 'nothing to split' : fan.results[0]?.reason;
    return { type: 'stopped', step: node.id, status: 'dropped', block, reason };
  }
  if (type === 'split') return { type: 'stopped', step: node.id, status: 'completed', block };
  const outputs = kept.map((result): Json => {
    if (result.status !== 'completed') return { error: asJson(failureOf(node, result)) };
    return result.documents ?? result.output ?? null;
  });
  return finish(turn, block, node, type === 'call' ? outputs[0] : outputs);
}

function failureOf(node: FanNode, result: ItemResult | undefined): Failure {
  return result?.error ?? { step: node.id, code: 'cancelled', message: 'the item was cancelled' };
}
