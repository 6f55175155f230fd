import { type BatchReply, download, type JobPage, path, useApi, withQuery } from '../api.js';
import { number, sentence, sum } from '../format.js';
import { Action, CancelAll } from '../parts/action.js';
import {
  Card,
  Count,
  Empty,
  Facts,
  Heading,
  Loaded,
  Pager,
  PipelineLink,
  Progress,
  Status,
  Table,
  Time,
} from '../parts/basics.js';
import { Failures } from '../parts/failures.js';
import { JobTable } from '../parts/job-table.js';
import { linkTo, usePlace } from '../place.js';
import { runAgain } from '../session.js';

const totalOf = ({ jobs, size = 0, rejected }: BatchReply) => Math.max(size - rejected, sum(Object.values(jobs)));
const endedOf = ({ jobs }: BatchReply) => sum(Object.values(jobs)) - jobs.running - jobs.paused;
const progressOf = (batch: BatchReply) => `${number(endedOf(batch))} of ${number(totalOf(batch))}`;

export function Batches() {
  const page = useApi<{ batches: BatchReply[]; next: string | null }>(withQuery('batches', usePlace().all));
  return (
    <>
      <Heading title="Batches" />
      <Card title="Newest first">
        <Loaded from={page}>
          {({ batches, next }) =>
            batches.length === 0 ? (
              <Empty title="No batches yet">
                Send a file of documents with <code>millrace submit PIPELINE FILE</code>.
              </Empty>
            ) : (
              <>
                <Table heads={['Batch', 'Status', 'Pipeline', 'Progress', '#Ended', '#Failed', '#Rejected', 'Created']}>
                  {batches.map((batch) => (
                    <tr key={batch.id}>
                      <td>
                        <a href={linkTo(path`batches/${batch.id}`)}>Batch {batch.id}</a>
                      </td>
                      <td>
                        <Status is={batch.status} />
                      </td>
                      <td>
                        <PipelineLink name={batch.pipeline} version={batch.version} />
                      </td>
                      <td className="clipped">
                        <Progress jobs={batch.jobs} of={totalOf(batch)} />
                      </td>
                      <td className="number">{progressOf(batch)}</td>
                      <Count
                        of={batch.jobs.failed}
                        tone="failed"
                        href={linkTo('jobs', { batch: batch.id, status: 'failed' })}
                      />
                      <Count of={batch.rejected} tone="failed" />
                      <td>
                        <Time at={batch.createdAt} />
                      </td>
                    </tr>
                  ))}
                </Table>
                <Pager next={next} />
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

export function Batch({ id }: { id: string }) {
  const batch = useApi<BatchReply>(path`batches/${id}`, { everyMs: 1000 });
  return <Loaded from={batch}>{(shown) => <BatchPage batch={shown} />}</Loaded>;
}

function BatchPage({ batch }: { batch: BatchReply }) {
  const { id, jobs, status, version, rejected, rejectedLines = [] } = batch;
  const first = useApi<JobPage>(withQuery('jobs', { batch: id, order: 'oldest', limit: 20 }));
  const output = (name: string, bare: boolean) => () =>
    download(`batch-${id}-${name}.jsonl`, withQuery(path`batches/${id}/output`, { follow: false, bare }));
  const counts = Object.entries(jobs).map(([name, count]) => [
    sentence(name),
    count > 0 && (
      <a key={name} href={linkTo('jobs', { batch: id, status: name })}>
        <Status is={name}>{number(count)}</Status>
      </a>
    ),
  ]);
  return (
    <>
      <Heading title={`Batch ${id}`} beside={<Status is={status} />}>
        <Action
          label={status === 'ended' ? 'Download output' : 'Download output so far'}
          run={output('output', true)}
        />
        <Action label="Download with statuses" run={output('statuses', false)} />
        {jobs.running + jobs.paused > 0 && (
          <CancelAll filter={{ batch: id }} refusal={version ? undefined : runAgain} />
        )}
      </Heading>
      <Facts
        of={{
          Pipeline: <PipelineLink name={batch.pipeline} version={version} />,
          Created: <Time at={batch.createdAt} />,
        }}
      />
      {status === 'interrupted' && (
        <p className="banner paused">Its input was cut short. Send it again under the same key to add the rest.</p>
      )}
      <Card title={`${progressOf(batch)} ended`}>
        <div className="part">
          <Progress jobs={jobs} of={totalOf(batch)} />
        </div>
        <Facts of={Object.fromEntries(counts)} />
      </Card>
      <Failures filter={{ batch: id }} />
      {rejected > 0 && (
        <Card title={`Lines that held no document: ${number(rejected)}`}>
          <Table heads={['#Line', 'Why']}>
            {rejectedLines.map(({ position, line, error }) => (
              <tr key={position}>
                <Count of={line} />
                <td className="clipped">{error.message}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
      <Card title="First jobs" tools={<a href={linkTo('jobs', { batch: id })}>Search all</a>}>
        <Loaded from={first}>{(page) => <JobTable jobs={page.jobs} />}</Loaded>
      </Card>
    </>
  );
}
