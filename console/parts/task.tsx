import { type DocumentReply, type JobReply, path, post, type StatsReplies, type TaskReply, useApi } from '../api.js';
import { duration } from '../format.js';
import { usePlace } from '../place.js';
import { runAgain } from '../session.js';
import { Action } from './action.js';
import { Card, Empty, Facts, Loaded, Status, Tabs, Time } from './basics.js';
import { ownId } from './timeline.js';
import { Value } from './value.js';

const views = { call: 'Request and reply', changes: 'Changes', document: 'Document after' };

/** One attempt: what it asked, what came back, and what that did to the document. */
export function Task({ job, task }: { job: JobReply; task: TaskReply }) {
  const view = usePlace().get('view') ?? (task.writes?.length && task.kind !== 'action' ? 'changes' : 'call');
  const { step, status, error } = task;
  const rerun = (
    <Action
      label="Rerun from here"
      needs="submit"
      refusal={job.version === undefined ? runAgain : job.endedAt ? undefined : 'The job has not ended.'}
      ask={{ title: `Rerun from ${step}?`, text: 'This step and the later ones are done again. The history is kept.' }}
      run={() => post(path`jobs/${job.id}/rerun`, { step }).then(() => `Rerunning from ${step}.`)}
    />
  );
  return (
    <Card title={`Step ${step}`} tools={!job.parent && rerun}>
      <Facts
        of={{
          Status: <Status is={status} />,
          Attempt: task.attempt,
          Began: <Time at={task.scheduledAt} />,
          Call: task.ms === undefined ? undefined : duration(task.ms),
          Cost: task.cost,
          Queue: task.queue,
          Worker: task.worker,
          Signal: task.signal,
          [error ? 'Next attempt' : 'Until']: task.until && <Time at={task.until} />,
        }}
      />
      <Tabs name="view" of={views} chosen={view} />
      {view === 'changes' ? (
        <Changes task={task} />
      ) : view === 'document' ? (
        <After task={task} />
      ) : (
        <Call task={task} />
      )}
    </Card>
  );
}

function Call({ task }: { task: TaskReply }) {
  const full = useApi<TaskReply>(path`jobs/${task.job}/tasks/${ownId(task)}`, {
    everyMs: !task.endedAt && 3000,
    version: task.status,
  });
  return (
    <Loaded from={full}>
      {({ request, progress, result, output, error }) => {
        const replies =
          result === undefined
            ? { [request === undefined ? 'Output' : 'Reply']: output }
            : { Reply: result, Output: output };
        const parts = Object.entries({ Error: error, Request: request, Progress: progress, ...replies });
        const present = parts.filter(([, value]) => value !== undefined);
        if (present.length === 0) return <Empty title="No request and no reply">This step is {task.status}.</Empty>;
        return present.map(([title, value]) => (
          <section key={title} className="part" aria-label={title}>
            <h3>{title}</h3>
            <Value of={value} name={title.toLowerCase()} />
          </section>
        ));
      }}
    </Loaded>
  );
}

function Changes({ task }: { task: TaskReply }) {
  const target = path`jobs/${task.job}/tasks/${ownId(task)}/changes`;
  return (
    <Loaded from={useApi<StatsReplies['changes']>(target, { everyMs: false, version: task.status })}>
      {({ changes, complete }) => (
        <>
          {changes.length === 0 && <Empty title="This step did not change the document" />}
          {changes.map(({ path, before, after }) => (
            <section key={path} className="part" aria-label={path}>
              <h3 className="mono">{path}</h3>
              {before !== undefined && (
                <del>
                  <Value of={before} />
                </del>
              )}
              {after !== undefined && (
                <ins>
                  <Value of={after} />
                </ins>
              )}
            </section>
          ))}
          {!complete && <footer>These are the first 1,000 changes.</footer>}
        </>
      )}
    </Loaded>
  );
}

function After({ task }: { task: TaskReply }) {
  const target = path`jobs/${task.job}/document?task=${ownId(task)}`;
  const note = (at: string) => task.writes?.includes(at) && <span className="tag note">written here</span>;
  return (
    <Loaded from={useApi<DocumentReply>(target, { everyMs: false, version: task.status })}>
      {({ document }) => (
        <div className="part">
          <Value of={document} name={`after-${task.step}`} note={note} />
        </div>
      )}
    </Loaded>
  );
}
