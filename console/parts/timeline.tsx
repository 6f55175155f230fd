import { type ReactNode, useState } from 'react';
import { type JobPage, type JobReply, path, type TaskReply, useApi, withQuery } from '../api.js';
import { counted, elapsed, number, shortId } from '../format.js';
import { linkTo, usePlace } from '../place.js';
import { Loaded, Status } from './basics.js';

const childrenShown = 10;

interface Span {
  from: number;
  to: number;
}

export const ownId = (task: TaskReply) => task.id.slice(task.job.length + 1);

export function Timeline({ job, tasks, chosen }: { job: JobReply; tasks: TaskReply[]; chosen: TaskReply | undefined }) {
  const times = tasks.flatMap((task) => [task.scheduledAt, task.endedAt ?? job.endedAt]);
  const instants = times.map((at) => (at ? Date.parse(at) : Date.now()));
  const span = { from: Math.min(...instants), to: Math.max(...instants) };
  return (
    <ol className="timeline">
      {tasks.map((task) => (
        <TaskRow key={task.id} {...{ task, span }} chosen={task === chosen} />
      ))}
    </ol>
  );
}

function TaskRow({ task, span, chosen }: { task: TaskReply; span: Span; chosen: boolean }) {
  const { but } = usePlace();
  const [open, setOpen] = useState(false);
  const { step, attempt, index, superseded, reused, kind, status, scheduledAt, endedAt } = task;
  // A task is on record as running while it waits for its service, but the call's own time is known.
  const sentAt =
    endedAt && task.ms
      ? new Date(Math.max(Date.parse(scheduledAt), Date.parse(endedAt) - task.ms)).toISOString()
      : task.startedAt;
  const notes = [
    index !== undefined && `#${index}`,
    attempt > 1 && `attempt ${attempt}`,
    reused && 'cached',
    superseded && 'superseded',
  ];
  return (
    <li className={superseded && 'superseded'}>
      <Row
        href={but({ task: ownId(task) })}
        {...{ chosen, status, span }}
        from={scheduledAt}
        to={endedAt}
        sentAt={sentAt}
      >
        <b>{step}</b> <span className="faint">{notes.filter(Boolean).join(' · ')}</span>
      </Row>
      {kind === 'fan' && status !== 'skipped' && (
        <div className="children">
          <button type="button" className="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
            Children of {step}
          </button>
          {open && <Children {...{ task, span }} />}
        </div>
      )}
    </li>
  );
}

function Children({ task, span }: { task: TaskReply; span: Span }) {
  const filter = { parent: task.job, since: task.scheduledAt, until: task.endedAt, order: 'oldest' };
  const watching = { everyMs: !task.endedAt && 3000 };
  const first = useApi<JobPage>(withQuery('jobs', { ...filter, limit: childrenShown }), watching);
  const failed = useApi<JobPage>(withQuery('jobs', { ...filter, status: 'failed', limit: 0 }), watching).data?.total;
  return (
    <Loaded from={first}>
      {({ jobs, total, totalIsExact }) => (
        <>
          {jobs.map(({ id, status, createdAt, endedAt, step }) => (
            <Row key={id} href={linkTo(path`jobs/${id}`)} {...{ status, span }} from={createdAt} to={endedAt}>
              <span className="mono">{shortId(id)}</span> <span className="faint">{step}</span>
            </Row>
          ))}
          <p className="more">
            <a href={linkTo('jobs', filter)}>
              List {totalIsExact ? counted(total, 'job') : `over ${number(total)} jobs`}
            </a>
            {!!failed && (
              <a className="failed" href={linkTo('jobs', { ...filter, status: 'failed' })}>
                {number(failed)} failed
              </a>
            )}
          </p>
        </>
      )}
    </Loaded>
  );
}

interface RowProps {
  href: string;
  chosen?: boolean;
  status: string;
  span: Span;
  from: string;
  /** Until then it was queued. */
  sentAt?: string | undefined;
  to: string | undefined;
  children: ReactNode;
}

function Row({ href, chosen, status, span, from, sentAt = from, to, children }: RowProps) {
  const share = (at: string | undefined) =>
    at ? Math.min(100, (100 * (Date.parse(at) - span.from)) / (span.to - span.from || 1)) : 100;
  const between = (start: string, end: string | undefined) => ({
    left: `${share(start)}%`,
    width: `${share(end) - share(start)}%`,
  });
  return (
    <a className="row" href={href} aria-current={chosen}>
      <span className="label">{children}</span>
      <Status is={status} />
      <span className={`track ${status}`}>
        {sentAt !== from && <i className="pale" style={between(from, sentAt)} />}
        <i style={between(sentAt, to)} />
      </span>
      <span className="number">{status === 'skipped' ? '' : elapsed(from, to)}</span>
    </a>
  );
}
