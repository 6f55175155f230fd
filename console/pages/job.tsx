import { ApiError, type JobReply, path, post, type StatsReplies, useApi, withQuery } from '../api.js';
import { counted, elapsed, number, sentence, shortId } from '../format.js';
import { Action } from '../parts/action.js';
import { Answer } from '../parts/answer.js';
import { Card, Empty, Facts, Heading, JobLink, Loaded, PipelineLink, Status, Time } from '../parts/basics.js';
import { Document } from '../parts/document.js';
import { Labels } from '../parts/job-table.js';
import { Task } from '../parts/task.js';
import { ownId, Timeline } from '../parts/timeline.js';
import { linkTo, usePlace } from '../place.js';
import { runAgain } from '../session.js';

const tasksPerPage = 200;

export function Job({ id }: { id: string }) {
  // Without tasks the server need not replay the job. All else is asked again only when this shows a change.
  const job = useApi<JobReply>(path`jobs/${id}?tasks=0&valueSize=1B`, {
    everyMs: ({ endedAt }) => (endedAt ? 10_000 : 1000),
  });
  if (job.error instanceof ApiError && job.error.status === 404) {
    return <Empty title="There is no such job">It may belong to another tenant, or have passed its retention.</Empty>;
  }
  return <Loaded from={job}>{(shown) => <JobPage job={shown} />}</Loaded>;
}

function JobPage({ job }: { job: JobReply }) {
  const { id, status, error, batch, parent, labels } = job;
  const { get, but } = usePlace();
  const version = `${status} ${job.step} ${job.generation}`;
  const offset = Number(get('from')) || 0;
  const history = useApi<JobReply>(withQuery(path`jobs/${id}`, { tasks: tasksPerPage, offset, valueSize: '1B' }), {
    everyMs: !job.endedAt && 3000,
    version,
  });
  const { tasks = [], taskCount = 0 } = history.data ?? {};
  const chosen =
    tasks.find((task) => ownId(task) === get('task')) ??
    tasks.findLast((task) => task.step === (error?.step ?? job.step)) ??
    tasks.at(-1);
  const page = (from: number) => but({ from, task: undefined });
  return (
    <>
      <Heading title={`Job ${job.externalId ?? shortId(id)}`} beside={<Status is={status} />}>
        {!(parent && job.endedAt) && <Controls job={job} />}
      </Heading>
      <Facts
        of={{
          Pipeline: <PipelineLink name={job.pipeline} version={job.version} />,
          Created: <Time at={job.createdAt} />,
          [job.endedAt ? 'Took' : 'Age']: elapsed(job.createdAt, job.endedAt),
          Batch: batch && <a href={linkTo(path`batches/${batch}`)}>{batch}</a>,
          Parent: parent && <JobLink id={parent} />,
          Item: job.index,
          Priority: job.priority || undefined,
          Reopened: job.generation > 0 && counted(job.generation, 'time'),
          Labels: Object.keys(labels).length > 0 && <Labels of={labels} />,
          Id: <span className="mono">{id}</span>,
        }}
      />
      {error && (
        <p className="banner failed">
          <span>
            <b>Failed{error.step && ` at ${error.step}`}</b> <code className="tag">{error.code}</code> {error.message}
            {error.reply && <code className="faint"> {error.reply.slice(0, 300)}</code>}
            {job.version === undefined && ' To retry it, run the same command again.'}
          </span>
        </p>
      )}
      {job.reason && <p className={`banner ${status}`}>{`${sentence(status)}: ${job.reason}`}</p>}
      {!job.endedAt && <Waits job={job} version={version} />}
      <div className="columns">
        <div>
          <Card title="Timeline">
            <Loaded from={history}>
              {() =>
                tasks.length > 0 ? <Timeline {...{ job, tasks, chosen }} /> : <Empty title="No step has begun" />
              }
            </Loaded>
            {taskCount > tasksPerPage && (
              <nav className="pager" aria-label="Tasks">
                <span className="faint">{`${number(offset + 1)} to ${number(offset + tasks.length)} of ${number(taskCount)}`}</span>
                {offset > 0 && <a href={page(Math.max(0, offset - tasksPerPage))}>Earlier</a>}
                {offset + tasksPerPage < taskCount && <a href={page(offset + tasksPerPage)}>Later</a>}
                {offset + tasksPerPage < taskCount && <a href={page(taskCount - tasksPerPage)}>Last</a>}
              </nav>
            )}
          </Card>
          <Document job={job} version={version} />
        </div>
        <div>{chosen && <Task key={chosen.id} job={job} task={chosen} />}</div>
      </div>
    </>
  );
}

function Controls({ job: { id, status, endedAt, version } }: { job: JobReply }) {
  const control = (action: string, done: string) => ({
    needs: 'submit' as const,
    refusal: version === undefined ? runAgain : undefined,
    run: () => post(path`jobs/${id}/${action}`).then(() => done),
  });
  const again = { title: 'Start this job over?', text: 'Every step is done again. The history is kept.' };
  const stop = { title: 'Cancel this job?', text: 'Its calls and its children stop too. It can be retried later.' };
  return (
    <>
      {(status === 'failed' || status === 'cancelled') && (
        <Action label="Retry" tone="primary" {...control('retry', 'Retrying.')} />
      )}
      {status === 'running' && <Action label="Pause" {...control('pause', 'Paused.')} />}
      {status === 'paused' && <Action label="Resume" tone="primary" {...control('resume', 'Resumed.')} />}
      {endedAt && <Action label="Start over" ask={again} {...control('rerun', 'Starting over.')} />}
      {!endedAt && <Action label="Cancel" tone="danger" ask={stop} {...control('cancel', 'Cancelled.')} />}
    </>
  );
}

function Waits({ job, version }: { job: JobReply; version: string }) {
  const { waits = [] } = useApi<StatsReplies['waits']>(path`jobs/${job.id}/waits`, { version }).data ?? {};
  if (waits.length === 0) return null;
  return (
    <div className={`banner ${job.awaiting ? 'paused' : job.status}`}>
      <ul>
        {waits.slice(0, 5).map(({ step, reason, count }) => (
          <li key={`${step} ${reason}`}>
            <b>Waiting for {reason}</b>
            {step && ` at ${step}`}
            {count > 1 && ` (${number(count)} tasks)`}
          </li>
        ))}
      </ul>
      {[...new Set(job.awaiting)].map((signal) => (
        <span key={signal} className="tools">
          <code className="tag">{signal}</code> <Answer job={job.id} signal={signal} />
        </span>
      ))}
    </div>
  );
}
