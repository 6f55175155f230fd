import type { PastTask } from '../core/history.js';
import { documentOf } from '../core/job.js';
import { taskKey } from '../core/key.js';
import type { Work } from '../engine/action.js';
import { formatPath, getPath, type Path } from '../value/path.js';
import type { JobRecord } from './reader.js';
import { changesOf } from './views.js';

// What a job's history tells of its document.

/** A step's last task, in the generation that counts if it has one there. */
export function lastTaskOf({ tasks }: JobRecord, step: string): PastTask<Work> | undefined {
  const own = tasks.filter(({ task }) => task.step === step);
  return own.findLast(({ current }) => current) ?? own.at(-1);
}

interface Field {
  writer?: PastTask<Work> | undefined;
  within: Map<string, Field>;
}

/** The document's top fields, and each place below them that was written later. Without a step, it came as input. */
export function fieldsOf({ job, tasks }: JobRecord): { path: string; step?: string; task?: string }[] {
  const document = documentOf(job);
  const top: Field = { within: new Map(Object.keys(document).map((key) => [key, { within: new Map() }])) };
  const done = tasks.filter(({ task, current }) => current && task.status === 'completed');
  for (const writer of done.sort((first, second) => first.ordinal - second.ordinal)) {
    for (const { op, path } of changesOf(writer.task)) {
      // An insert or a removal may move its neighbours, so the list as a whole is its work.
      const moves = op === 'insert' || (op === 'remove' && Array.isArray(getPath(document, path.slice(0, -1))));
      let field = top;
      for (const key of (moves ? path.slice(0, -1) : path).map(String)) {
        if (!field.within.has(key)) field.within.set(key, { within: new Map() });
        field = field.within.get(key) as Field;
      }
      field.writer = writer;
      field.within.clear();
    }
  }
  const list = ({ writer, within }: Field, path: Path): ReturnType<typeof fieldsOf> => {
    if (getPath(document, path) === undefined) return [];
    const below = [...within].flatMap(([key, field]) => list(field, [...path, key]));
    if (!writer)
      return path.length === 1 && getPath(job.input, path) !== undefined
        ? [{ path: formatPath(path) }, ...below]
        : below;
    return [{ path: formatPath(path), step: writer.task.step, task: taskKey(job.key, writer.task.id) }, ...below];
  };
  return list(top, []);
}
