import { type Query, type StatsReplies, useApi, withQuery } from '../api.js';
import { linkTo } from '../place.js';
import { runAgain } from '../session.js';
import { Action, inBulk } from './action.js';
import { Card, Count, Loaded, Table } from './basics.js';

const groupsMax = 20;

/** The failed jobs that a filter finds, by step and cause. Where there are none, it takes no room. */
export function Failures({ filter }: { filter: Query }) {
  const failures = useApi<StatsReplies['failures']>(withQuery('stats/failures', filter), { everyMs: 3000 });
  if (!failures.data?.groups.length && !failures.error) return null;
  return (
    <Card title="Failures by cause">
      <Loaded from={failures}>
        {({ groups, exact }) => (
          <>
            <Table heads={['#Jobs', 'Step', 'Cause', '']}>
              {groups.slice(0, groupsMax).map(({ pipeline, step, code, message, jobs, ofRun }) => {
                const group = { ...filter, pipeline, status: 'failed', step, error: code };
                // A group without a step has no filter of its own, if the same code also occurs at a step.
                const blurred =
                  !step && groups.some((each) => each.pipeline === pipeline && each.code === code && each.step);
                const refusal = ofRun ? runAgain : blurred ? 'Retry the groups that have a step first.' : undefined;
                return (
                  <tr key={JSON.stringify([pipeline, step, code, ofRun])}>
                    <Count of={jobs} href={linkTo('jobs', group)} tone="failed" />
                    <td>
                      {!filter.pipeline && !filter.batch && <span className="faint">{pipeline} / </span>}
                      {step ?? 'the job itself'}
                    </td>
                    <td className="clipped" title={message}>
                      <code className="tag">{code}</code> {message}
                    </td>
                    <td>
                      <Action label="Retry" needs="submit" refusal={refusal} run={() => inBulk('retry', group)} />
                    </td>
                  </tr>
                );
              })}
            </Table>
            {groups.length > groupsMax && <footer>{groups.length - groupsMax} smaller groups are not shown.</footer>}
            {!exact && <footer>Only 20,000 of the jobs are counted here. Retry reaches all of a group.</footer>}
            {groups.some(({ ofRun }) => ofRun) && <footer>{runAgain}</footer>}
          </>
        )}
      </Loaded>
    </Card>
  );
}
