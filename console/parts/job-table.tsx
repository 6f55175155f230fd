import type { ReactNode } from 'react';
import type { JobPage } from '../api.js';
import { elapsed } from '../format.js';
import { linkTo } from '../place.js';
import { JobLink, PipelineLink, Status, Table, Time } from './basics.js';

export type JobSummary = JobPage['jobs'][number];

export function Labels({ of }: { of: Record<string, string> }) {
  return Object.entries(of).map(([name, value]) => (
    <a key={name} className="tag" href={linkTo('jobs', { label: `${name}:${value}` })}>
      {name}:{value}
    </a>
  ));
}

export function JobTable({ jobs, tools }: { jobs: JobSummary[]; tools?: (job: JobSummary) => ReactNode }) {
  return (
    <Table heads={['Job', 'Status', 'Pipeline', 'Step', 'Details', 'Created', '#Took', ...(tools ? [''] : [])]}>
      {jobs.map((job) => (
        <tr key={job.id}>
          <td className="name">
            <JobLink id={job.id}>{job.externalId}</JobLink>
            {job.position !== undefined && (
              <span className="faint" title={`In batch ${job.batch}`}>
                {' '}
                #{job.position + 1}
              </span>
            )}
            {job.parent && <span className="faint"> child</span>}
          </td>
          <td>
            <Status is={job.status} />
          </td>
          <td>
            <PipelineLink name={job.pipeline} version={job.version} />
          </td>
          <td>{job.step}</td>
          <td className="clipped" title={job.error?.message}>
            {job.error?.message} <Labels of={job.labels} />
          </td>
          <td>
            <Time at={job.createdAt} />
          </td>
          <td className={job.endedAt ? 'number' : 'number faint'}>{elapsed(job.createdAt, job.endedAt)}</td>
          {tools && <td>{tools(job)}</td>}
        </tr>
      ))}
    </Table>
  );
}
