import type { JobRecord, Reader } from '../../hub/reader.js';
import { numberOf } from './definition/model.js';
import { referenceIn } from './ids.js';
import { shownSteps, unitOf } from './plan/unit.js';
import { type Listed, listedOf, type TaskView } from './view.js';

/** Every attempt of the present generation, in Conductor's order. */
export async function listTasks(reader: Reader, record: JobRecord): Promise<Listed[]> {
  const listed = lastIterations(await inOrder(reader, record));
  const latest = new Map<string, TaskView>();
  const retries: { earlier: TaskView; view: TaskView; generation: number }[] = [];
  for (const { view, past } of listed) {
    const earlier = latest.get(view.referenceTaskName);
    latest.set(view.referenceTaskName, Object.assign(view, { retried: false }));
    if (!earlier || view.retryCount === 0) continue;
    retries.push({ earlier, view, generation: past.task.generation });
    Object.assign(earlier, { retried: true, executed: false });
    view.retriedTaskId = earlier.taskId;
  }
  // A child that went on where it stood is one task, and so is each that was cancelled because of it.
  const inPlace = retries.filter(
    ({ earlier, view }) => view.subWorkflowId && view.subWorkflowId === earlier.subWorkflowId,
  );
  const revivals = new Set(inPlace.map(({ generation }) => generation));
  const resumed = retries.filter(
    ({ earlier, generation }) => earlier.status === 'CANCELED' && revivals.has(generation),
  );
  const replaced = new Set([...inPlace, ...resumed].map(({ earlier }) => earlier));
  const kept = listed.filter(({ view }) => !replaced.has(view));
  for (const [index, { view }] of kept.entries()) view.seq = index + 1;
  return kept;
}

async function inOrder(reader: Reader, record: JobRecord): Promise<Listed[]> {
  const children = new Map<string, JobRecord[]>();
  for (const child of unitOf(record.version) ? await reader.childrenOf(record) : []) {
    const fan = `s${child.job.created.from?.[0]}`;
    if (!children.has(fan)) children.set(fan, []);
    children.get(fan)?.push(child);
  }
  const entries: { listed: Listed; at: number }[] = [];
  /** A JOIN is listed after the first tasks of its branches. */
  const joins: Listed[] = [];
  const closeJoins = (isWithin: (join: Listed) => boolean) => {
    for (let join = joins.at(-1); join && !isWithin(join); join = joins.at(-1))
      entries.push({ listed: joins.pop() as Listed, at: join.view.scheduledTime });
  };
  for (const past of record.tasks) {
    if (!past.current) continue;
    const listed = listedOf(record, past);
    if (listed) {
      const around = (past.node && shownSteps.get(past.node)?.unit.joins) ?? [];
      const at = listed.view.scheduledTime;
      closeJoins(
        ({ view, past: { node } }) =>
          view.scheduledTime === at && around.some((join) => join === (node && shownSteps.get(node)?.task)),
      );
      if (listed.facts.writtenType === 'JOIN') joins.push(listed);
      else entries.push({ listed, at });
    }
    const own = children.get(past.task.id);
    if (!own) continue;
    const forked = await Promise.all(own.map((child) => inOrder(reader, child)));
    const isOwnJoin = ({ past: { node } }: Listed) =>
      node?.kind === 'parallel' && node.branches[0]?.steps.includes(past.node as never);
    const join = joins.findLast(isOwnJoin) ?? entries.findLast((entry) => isOwnJoin(entry.listed))?.listed;
    if (!join) continue;
    const added = forked.flatMap((tasks) =>
      tasks.map((each, index) => ({ listed: each, at: (index === 0 ? join : each).view.scheduledTime })),
    );
    const place = entries.findLastIndex((entry) => entry.listed === join);
    const after = place === -1 ? [] : entries.splice(place);
    for (const entry of [...added, ...after]) entries.push(entry);
  }
  closeJoins(() => false);
  return withJoinErrors(entries.sort((one, other) => one.at - other.at).map((entry) => entry.listed));
}

/** A JOIN tells of an optional task that failed. */
function withJoinErrors(listed: Listed[]): Listed[] {
  const tolerated = new Set(
    listed.flatMap(({ view }) => (view.status === 'COMPLETED_WITH_ERRORS' ? view.referenceTaskName : [])),
  );
  for (const { view } of tolerated.size > 0 ? listed : []) {
    const { joinOn } = view.inputData;
    if (view.taskType !== 'JOIN' || view.status !== 'COMPLETED' || !Array.isArray(joinOn)) continue;
    if (joinOn.some((reference) => tolerated.has(referenceIn(`${reference}`, view.iteration))))
      view.status = 'COMPLETED_WITH_ERRORS';
  }
  return listed;
}

/** `keepLastN` erases nothing: older iterations are only left out. */
function lastIterations(listed: Listed[]): Listed[] {
  const firstKept = new Map<unknown, number>();
  let loop: unknown;
  return listed.filter(({ record, past, view }) => {
    const shown = past.node && shownSteps.get(past.node);
    const keep = shown?.task.type === 'DO_WHILE' ? numberOf(view.inputData.keepLastN) : undefined;
    if (keep !== undefined) firstKept.set(shown?.task, view.iteration - keep + (view.status === 'COMPLETED' ? 1 : 0));
    // A forked task follows its fork.
    if (record.job.item === undefined) loop = shown?.unit.loop;
    return view.iteration === 0 || view.iteration >= (firstKept.get(loop) ?? 0);
  });
}
