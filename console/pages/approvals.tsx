import { type JobPage, type StatsReplies, useApi, withQuery } from '../api.js';
import { atLeast } from '../format.js';
import { Answer } from '../parts/answer.js';
import { Card, Empty, Heading, Loaded, Pager, Tabs } from '../parts/basics.js';
import { JobTable } from '../parts/job-table.js';
import { usePlace } from '../place.js';

export function Approvals() {
  const { get } = usePlace();
  const awaited = useApi<StatsReplies['signals']>('stats/signals');
  const signals = awaited.data?.signals ?? [];
  const signal = (signals.find(({ name }) => name === get('signal')) ?? signals[0])?.name;
  const page = useApi<JobPage>(signal && withQuery('jobs', { signal, order: 'oldest', after: get('after') }));
  const tabs = Object.fromEntries(signals.map(({ name, jobs }) => [name, `${name} (${atLeast(jobs)})`]));
  return (
    <>
      <Heading title="Approvals" />
      <Card title="Awaiting a signal, oldest first" tools={signal && <Tabs name="signal" of={tabs} chosen={signal} />}>
        <Loaded from={awaited}>
          {() =>
            signal === undefined ? (
              <Empty title="No job awaits an answer">
                Jobs appear here at a step such as <code>{'wait: { signal: approval }'}</code>.
              </Empty>
            ) : (
              <Loaded from={page}>
                {({ jobs, next }) => (
                  <>
                    <JobTable jobs={jobs} tools={({ id }) => <Answer job={id} signal={signal} />} />
                    <Pager next={next} />
                  </>
                )}
              </Loaded>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
