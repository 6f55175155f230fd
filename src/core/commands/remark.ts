import type { Json } from '../../value/json.js';
import { relabel } from '../fold.js';
import type { Turn } from '../turn.js';

export const labelsMax = 64;
const signalsMax = 1000;

/** What can be said to a job whatever step it is at. With an `id`, saying it again changes nothing. */
export type Remark =
  /** `expected` makes it conditional on some labels' present values, null being none. */
  | { type: 'label'; labels: Record<string, string | null>; expected?: Record<string, string | null> | undefined }
  | { type: 'note'; note: Json; id?: string | undefined }
  | { type: 'signal'; name: string; body: Json; id?: string | undefined };

export function remark(turn: Turn, message: Remark): void {
  const { job } = turn;
  const at = turn.moment.now;
  if (message.type === 'label') {
    const { labels, expected = {} } = message;
    const changed = Object.keys(expected).find((name) => (job.labels?.[name] ?? null) !== expected[name]);
    if (changed !== undefined) turn.refuse('conflict', `the label "${changed}" has changed`);
    else if (Object.keys(relabel(job.labels, labels)).length > labelsMax) {
      turn.refuse('conflict', `a job has at most ${labelsMax} labels`);
    } else turn.emit({ type: 'labelled', at, labels });
  } else if (message.id !== undefined && job.heard.includes(message.id)) turn.refuse('repeat', 'it was heard before');
  else if (message.type === 'note') turn.emit({ type: 'noted', at, note: message.note, id: message.id });
  else if (job.end) turn.refuse('conflict', `the job has ended as ${job.end.status}`);
  else if (job.signals.length >= signalsMax) turn.refuse('conflict', `${signalsMax} signals are waiting already`);
  else turn.emit({ type: 'signalled', at, name: message.name, body: message.body, id: message.id });
}
