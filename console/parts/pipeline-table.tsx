import { type StatsReplies, useApi } from '../api.js';
import { atLeast } from '../format.js';
import { linkTo } from '../place.js';
import { Card, Count, Empty, Loaded, PipelineLink, Progress, Table } from './basics.js';

export function PipelineTable() {
  const heads = ['Pipeline', 'Jobs', '#Backlog', '#Running', '#Paused', '#Failed', '#Completed'];
  return (
    <Card title="Jobs by pipeline">
      <Loaded from={useApi<StatsReplies['pipelines']>('stats/pipelines')}>
        {({ pipelines }) =>
          pipelines.length === 0 ? (
            <Empty title="No pipelines yet">
              Start the server with <code>--pipelines DIR</code>, or send one to <code>PUT /v1/pipelines/NAME</code>.
            </Empty>
          ) : (
            <Table heads={heads}>
              {pipelines.map(({ name, version, jobs, backlog }) => (
                <tr key={name}>
                  <td>
                    <PipelineLink {...{ name, version }} />
                  </td>
                  <td className="clipped">
                    <Progress jobs={jobs} />
                  </td>
                  <td className={backlog > 0 ? 'number' : 'number faint'} title="Running jobs that wait for room">
                    {atLeast(backlog)}
                  </td>
                  {(['running', 'paused', 'failed', 'completed'] as const).map((status) => (
                    <Count
                      key={status}
                      of={jobs[status]}
                      href={linkTo('jobs', { pipeline: name, status })}
                      tone={status === 'failed' ? status : undefined}
                    />
                  ))}
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </Card>
  );
}
