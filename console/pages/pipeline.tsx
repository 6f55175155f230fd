import { useState } from 'react';
import { parse } from '../../src/value/parse.js';
import {
  type JobPage,
  type JobReply,
  type PipelineReply,
  type PipelineSummary,
  path,
  post,
  type StatsReplies,
  useApi,
  withQuery,
} from '../api.js';
import { atLeast, sentence, time } from '../format.js';
import { Action } from '../parts/action.js';
import { ActivityCharts, useWindow, WindowTabs } from '../parts/activity.js';
import { Card, Empty, Heading, Loaded, Table, Tabs } from '../parts/basics.js';
import { Failures } from '../parts/failures.js';
import { Graph, waitsIn } from '../parts/graph.js';
import { PipelineTable } from '../parts/pipeline-table.js';
import { go, linkTo, usePlace } from '../place.js';

type Counted = StatsReplies['pipelines']['pipelines'][number];

export function Pipelines() {
  return (
    <>
      <Heading title="Pipelines" />
      <PipelineTable />
    </>
  );
}

export function Pipeline({ id }: { id: string }) {
  return (
    <Loaded from={useApi<StatsReplies['pipelines']>('stats/pipelines')}>
      {({ pipelines }) => {
        const found = pipelines.find(({ name }) => name === id);
        return found ? <PipelinePage counted={found} /> : <Empty title={`There is no pipeline “${id}”`} />;
      }}
    </Loaded>
  );
}

function PipelinePage({ counted: { name, version: newest, backlog } }: { counted: Counted }) {
  const { get, change } = usePlace();
  const version = get('version');
  const filter = { pipeline: name, version };
  const once = { everyMs: false, version: `${newest}` } as const;
  // A run's definition has no name to ask for it by, only its jobs.
  const sample = useApi<JobPage>(newest ? undefined : withQuery('jobs', { pipeline: name, limit: 1 })).data?.jobs[0];
  const target = newest ? withQuery(path`pipelines/${name}`, { version }) : sample && path`jobs/${sample.id}/pipeline`;
  const definition = useApi<PipelineReply>(target, once);
  const versions = useApi<{ versions: PipelineSummary[] }>(newest ? path`pipelines/${name}/versions` : undefined, once);
  const stats = useApi<StatsReplies['steps']>(withQuery('stats/steps', { ...filter, ...useWindow() })).data;
  const view = get('view') ?? 'graph';
  const waits = [
    ...(backlog > 0 && !version ? [{ step: undefined, reason: 'room to start', count: backlog }] : []),
    ...(stats && definition.data ? waitsIn(definition.data, stats) : []),
  ];
  return (
    <>
      <Heading title={name} beside={<a href={linkTo('jobs', filter)}>Its jobs</a>}>
        {versions.data && (
          <select
            aria-label="Version"
            value={version ?? ''}
            onChange={(event) => change({ version: event.target.value })}
          >
            <option value="">All versions, drawn as v{newest}</option>
            {versions.data.versions.map((each) => (
              <option
                key={each.version}
                value={each.version}
              >{`v${each.version}, from ${time(each.createdAt)}`}</option>
            ))}
          </select>
        )}
        <WindowTabs />
      </Heading>
      <ActivityCharts filter={filter} />
      <div className="columns wide">
        <Card title="Steps" tools={<Tabs name="view" of={{ graph: 'Graph', source: 'Source' }} chosen={view} />}>
          <Loaded from={definition}>
            {(pipeline) => (
              <>
                {pipeline.broken && <p className="banner failed">{sentence(pipeline.broken)}</p>}
                {view === 'source' ? (
                  <pre className="part">{pipeline.source}</pre>
                ) : (
                  <Graph {...{ pipeline, stats, filter }} />
                )}
              </>
            )}
          </Loaded>
        </Card>
        <div>
          {waits.length > 0 && (
            <Card title="Waiting now">
              <Table heads={['#Tasks', 'Step', 'Waiting for']}>
                {waits.slice(0, 12).map(({ step, reason, count }) => (
                  <tr key={`${step} ${reason}`}>
                    <td className="number">{atLeast(count)}</td>
                    <td>{step ?? '–'}</td>
                    <td className="clipped" title={reason}>
                      {reason}
                    </td>
                  </tr>
                ))}
              </Table>
            </Card>
          )}
          <Failures filter={filter} />
          {newest && <Trial {...{ name, version }} />}
        </div>
      </div>
    </>
  );
}

function Trial({ name, version }: { name: string; version: string | undefined }) {
  const [text, setText] = useState('{\n  "text": ""\n}');
  const submit = async () => {
    const { id } = await post<JobReply>(withQuery(path`pipelines/${name}/jobs`, { version, tasks: 0 }), parse(text));
    go(path`jobs/${id}`);
    return undefined;
  };
  return (
    <Card title="Try a document" tools={<Action label="Submit" needs="submit" tone="primary" run={submit} />}>
      <div className="part">
        <textarea
          aria-label="Document"
          rows={5}
          spellCheck={false}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <small className="faint">This makes a real job, which calls the pipeline’s services.</small>
      </div>
    </Card>
  );
}
