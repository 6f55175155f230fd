import type { JobEvent } from '../../../core/events.js';
import type { Sighting } from '../../../engine/observer.js';
import type { Version } from '../../../hub/pipelines.js';
import type { Format } from '../../../outbox/subscription.js';
import { stringify } from '../../../value/stringify.js';
import type { Lookup, Run, ShownTask } from './lookup.js';
import { taskStatusOf, taskSummary, workflowStatusOf, workflowSummary } from './summaries.js';

export const taskTokens = [
  ...['SCHEDULED', 'IN_PROGRESS', 'COMPLETED', 'COMPLETED_WITH_ERRORS', 'FAILED', 'FAILED_WITH_TERMINAL_ERROR'],
  ...['CANCELED', 'TIMED_OUT', 'SKIPPED'],
];

export const workflowTokens = [
  ...['RUNNING', 'PAUSED', 'RESUMED', 'RESTARTED', 'RETRIED', 'RERAN'],
  ...['COMPLETED', 'TERMINATED', 'FAILED', 'TIMED_OUT', 'FINALIZED'],
];

export interface NoticeChoice {
  statuses: { task: readonly string[]; workflow: readonly string[] };
  wrap: boolean;
}

/** Conductor's status webhooks. A message's type is `task.` or `workflow.` and the token that it answers to. */
export function noticeFormat({ statuses, wrap }: NoticeChoice, lookup: Lookup): Format {
  function bodyOf(summary: object): string {
    const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return stringify(wrap ? { data: summary } : summary).replace(/[\x7f-\uffff]/g, escaped);
  }

  function ofTask(run: Run, shown: ShownTask, event: JobEvent) {
    const facts = lookup.task(run, shown);
    if (!facts || facts.writtenType === 'SUB_WORKFLOW' || !(facts.listens || event.type === 'claimed'))
      return undefined;
    const status = facts.status ?? taskStatusOf(shown.task);
    // These two are in progress from the moment that they are scheduled.
    const begins = status === 'IN_PROGRESS' && (facts.type === 'WAIT' || facts.type === 'JOIN');
    const token = (begins ? ['SCHEDULED', status] : [status]).find((each) => statuses.task.includes(each));
    if (!token) return undefined;
    return [{ type: `task.${token}`, body: bodyOf(taskSummary(run, shown, lookup.workflow(run), facts)) }];
  }

  function ofWorkflow(run: Run, event: JobEvent) {
    const facts = lookup.workflow(run);
    if (facts.id !== run.job.key) return undefined;
    const tokens = occasionsOf(event, facts.status ?? workflowStatusOf(run.job), facts.listens).flatMap(
      (names) => names.find((name) => statuses.workflow.includes(name)) ?? [],
    );
    if (tokens.length === 0) return undefined;
    const body = bodyOf({ ...workflowSummary(run, facts, event.at), statusNotifier: null });
    return tokens.map((token) => ({ type: `workflow.${token}`, body }));
  }

  return ({ transition, event, job, parent, program }: Sighting) => {
    const run = { job, version: program as Version, parent: parent?.key };
    if (transition.of === 'job') return ofWorkflow(run, event);
    return transition.quiet || statuses.task.length === 0 ? undefined : ofTask(run, transition, event);
  };
}

/** The notices that an event may cause, in order, each with the tokens of which any one subscribes to it. */
function occasionsOf(event: JobEvent, status: string, listens: boolean): string[][] {
  if (event.type === 'ended') {
    const finalized = listens ? [['FINALIZED']] : [];
    return status === 'COMPLETED' ? [[status], ...finalized] : [...finalized, [status, 'TERMINATED']];
  }
  if (!listens) return [];
  if (event.type === 'unpaused') return [['RESUMED', status]];
  if (event.type === 'rewound' && event.to <= 1) return [['RESTARTED', 'RERAN', status]];
  return event.type === 'rewound' || event.type === 'reopened' ? [['RETRIED', status]] : [[status]];
}
