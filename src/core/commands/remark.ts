import type { Json } from '../../value/json.js';
import type { Labels } from '../events.js';
import { relabel } from '../fold.js';
import type { Turn } from '../turn.js';

export const labelsMax = 64;
const signalsMax = 1000;

/** What a message leaves on its job. Where its labels would crowd out a person's, `overflowLabel` stands for them. */
export type Annotation = { note?: Json | undefined; id?: string | undefined; labels?: Labels | undefined };

/** Its value is empty. It tells a search by label which jobs it must read instead. */
export const overflowLabel = 'moreLabels';

/** What can be said to a job whatever step it is at. With an `id`, saying it again changes nothing. */
export type Remark =
  /** `expected` makes it conditional on some labels' present values, null being none. */
  | { type: 'label'; labels: Record<string, string | null>; expected?: Record<string, string | null> | undefined }
  | ({ type: 'note'; note: Json } & Annotation)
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
  } else if (refusesRepeat(turn, message)) return;
  else if (message.type === 'note') annotate(turn, message);
  else if (job.end) turn.refuse('conflict', `the job has ended as ${job.end.status}`);
  else if (job.signals.length >= signalsMax) turn.refuse('conflict', `${signalsMax} signals are waiting already`);
  else turn.emit({ type: 'signalled', at, name: message.name, body: message.body, id: message.id });
}

export function refusesRepeat(turn: Turn, { id }: Annotation): boolean {
  const heard = id !== undefined && turn.job.heard.includes(id);
  if (heard) turn.refuse('repeat', 'it was heard before');
  return heard;
}

export function annotate(turn: Turn, { note, id, labels }: Annotation): void {
  const at = turn.moment.now;
  if (note !== undefined) turn.emit({ type: 'noted', at, note, id });
  if (!labels) return;
  const had = turn.job.labels ?? {};
  if (Object.keys(relabel(had, labels)).length <= labelsMax / 2) turn.emit({ type: 'labelled', at, labels });
  else if (had[overflowLabel] === undefined && Object.keys(had).length < labelsMax)
    turn.emit({ type: 'labelled', at, labels: { [overflowLabel]: '' } });
}
