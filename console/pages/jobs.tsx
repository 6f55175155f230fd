import { type JobPage, path, type Query, type StatsReplies, useApi, withQuery } from '../api.js';
import { counted, number } from '../format.js';
import { CancelAll } from '../parts/action.js';
import { Card, Empty, Heading, Loaded, Pager, Tabs } from '../parts/basics.js';
import { Failures } from '../parts/failures.js';
import { JobTable } from '../parts/job-table.js';
import { go, linkTo, usePlace } from '../place.js';

const statuses = {
  '': 'All',
  running: 'Running',
  paused: 'Paused',
  failed: 'Failed',
  completed: 'Completed',
  dropped: 'Dropped',
  cancelled: 'Cancelled',
};
const fields = {
  externalId: ['Id or external id', ''],
  step: ['Step', ''],
  label: ['Label', 'name:value'],
  message: ['Error text', ''],
  since: ['Since', '2h, or a date'],
};

/** The address holds the API's own filters, so any that the form lacks can be typed there. */
export function Jobs() {
  const { all, get } = usePlace();
  const { after: _after, order: _order, limit: _limit, ...filter } = all;
  const page = useApi<JobPage>(withQuery('jobs', all));
  const narrowed = withQuery('', { ...filter, children: undefined }) !== '';
  const status = get('status') ?? '';
  const { total = 0, totalIsExact } = page.data ?? {};
  return (
    <>
      <Heading title="Jobs">
        {total > 0 && /^$|running|paused/.test(status) && <CancelAll filter={narrowed ? filter : { all: true }} />}
      </Heading>
      <Filters key={withQuery('', filter)} filter={filter} />
      {status === 'failed' && <Failures filter={filter} />}
      <Card
        title={page.data ? (totalIsExact ? counted(total, 'job') : `Over ${number(total)} jobs`) : 'Jobs'}
        tools={<Tabs name="status" of={statuses} chosen={status} />}
      >
        <Loaded from={page}>
          {({ jobs, next }) => (
            <>
              {jobs.length > 0 && <JobTable jobs={jobs} />}
              {jobs.length === 0 && narrowed && (
                <Empty title="No job matches">
                  <a href={linkTo('jobs')}>Clear the filters</a>
                </Empty>
              )}
              {jobs.length === 0 && !narrowed && (
                <Empty title="No jobs yet">
                  Open <a href={linkTo('pipelines')}>a pipeline</a> and try a document.
                </Empty>
              )}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

function Filters({ filter }: { filter: Query }) {
  const { get, but, change } = usePlace();
  const known = useApi<StatsReplies['pipelines']>('stats/pipelines', { everyMs: false }).data?.pipelines ?? [];
  const pipelines = new Set([get('pipeline') ?? [], known.map(({ name }) => name)].flat());
  const others = Object.keys(filter).filter(
    (name) => !(name in fields) && name !== 'pipeline' && !(name === 'status' && `${filter.status}` in statuses),
  );
  const search = (form: FormData) => {
    const typed = Object.fromEntries([...form].map(([name, value]) => [name, `${value}`.trim()]));
    const id = typed.externalId ?? '';
    // An external id may be a UUID too, but a job's own has a run of zeros.
    if (/^[\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{2}00-[\da-f]{12}$/.test(id)) go(path`jobs/${id}`);
    else change({ ...typed, after: undefined });
  };
  return (
    <search>
      <form action={search} className="filters">
        {Object.entries(fields).map(([name, [label, hint]]) => (
          <label key={name}>
            {label}
            <input name={name} placeholder={hint} defaultValue={get(name)} />
          </label>
        ))}
        <label>
          Pipeline
          <select
            name="pipeline"
            defaultValue={get('pipeline')}
            onChange={(event) => event.target.form?.requestSubmit()}
          >
            <option value="">All</option>
            {[...pipelines].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <button type="submit">Search</button>
      </form>
      {others.length > 0 && (
        <p className="chips">
          {others.map((name) => (
            <a
              key={name}
              className="tag"
              title="Remove this filter"
              href={but({ [name]: undefined, after: undefined })}
            >
              {`${name}: ${filter[name]} ×`}
            </a>
          ))}
        </p>
      )}
    </search>
  );
}
