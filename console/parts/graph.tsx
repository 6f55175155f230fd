import type { OutlineStep, PipelineReply, Query, StatsReplies } from '../api.js';
import { atLeast, duration, number, sum } from '../format.js';
import { linkTo } from '../place.js';

type Stats = StatsReplies['steps'];

interface Shared {
  stats: Stats | undefined;
  /** Finds the pipeline's jobs. */
  filter: Query;
  /** Where the most jobs stand, and which step takes longest. */
  busiest: string | undefined;
  slowest: Stats['steps'][number] | undefined;
  root: string;
}

/** Fewer jobs at a step are just passing through. */
const crowdMin = 5;

const kinds: Record<string, string> = {
  forEach: 'for each',
  worker: 'worker',
  reply: 'awaits a reply',
  signal: 'awaits a signal',
};

function allOf(steps: OutlineStep[]): OutlineStep[] {
  return steps.flatMap((step) => [step, ...(step.branches ?? []).flatMap((branch) => allOf(branch.steps))]);
}

/** The server gives reasons for the jobs in its memory. Those that have left it wait for what their step awaits. */
export function waitsIn({ steps }: PipelineReply, stats: Stats): Stats['waits'] {
  const parked = allOf(steps).flatMap(({ id: step, kind, awaits }) => {
    const reason = awaits ? `a ${awaits}` : kind === 'wait' && 'its time';
    const jobs = stats.steps.find((each) => each.step === step)?.jobs ?? 0;
    const otherwise = sum(stats.waits.map((wait) => (wait.step === step && wait.reason !== reason ? wait.count : 0)));
    return reason && jobs > otherwise ? { step, reason, count: jobs - otherwise } : [];
  });
  const held = stats.waits.filter(
    (wait) => !parked.some(({ step, reason }) => step === wait.step && reason === wait.reason),
  );
  return [...held, ...parked].sort((one, other) => other.count - one.count);
}

/** The steps from top to bottom, with branches side by side. It is lists within lists, so a screen reader can follow it. */
export function Graph({ pipeline, stats, filter }: { pipeline: PipelineReply } & Pick<Shared, 'stats' | 'filter'>) {
  // Jobs also stand at the steps that hold others and at waits, but those are no bottleneck.
  const ids = new Set(allOf(pipeline.steps).flatMap(({ id, kind }) => (kind === 'action' ? id : [])));
  const most = (key: 'jobs' | 'meanMs', among = stats?.steps ?? []) =>
    among.filter((step) => step[key]).sort((one, other) => (other[key] ?? 0) - (one[key] ?? 0))[0];
  const busiest = most(
    'jobs',
    stats?.steps.filter(({ step, jobs }) => ids.has(step) && jobs >= crowdMin),
  )?.step;
  const shared = { stats, filter, busiest, slowest: most('meanMs'), root: pipeline.name };
  return (
    <div className="graph scrolls">
      <Flow steps={pipeline.steps} prefix="" shared={shared} />
      {pipeline.onFailure && (
        <div>
          <h3>On failure</h3>
          <Flow steps={pipeline.onFailure} prefix="" shared={shared} />
        </div>
      )}
    </div>
  );
}

function Flow({ steps, prefix, shared }: { steps: OutlineStep[]; prefix: string; shared: Shared }) {
  return (
    <ol className="flow">
      {steps.map((step) => (
        <li key={step.id} className={step.branches && 'group'}>
          <Step {...{ step, prefix, shared }} />
          {step.branches && (
            <div className="branches">
              {step.branches.map(({ name, steps }, index) => (
                <div key={name ?? steps[0]?.id ?? index}>
                  {(name || step.kind === 'switch') && <small className="branch">{name ?? `case ${index + 1}`}</small>}
                  <Flow
                    steps={steps}
                    shared={shared}
                    prefix={step.pipeline && step.pipeline !== shared.root ? `${step.pipeline}.` : prefix}
                  />
                </div>
              ))}
            </div>
          )}
        </li>
      ))}
    </ol>
  );
}

function Step({ step, prefix, shared }: { step: OutlineStep; prefix: string; shared: Shared }) {
  const { stats, filter, busiest, slowest } = shared;
  const { id, kind, service, awaits, conditional, into, pipeline } = step;
  // A called pipeline's steps are tallied under its name, but jobs stand at their plain ids.
  const did = stats?.steps.find((each) => each.step === prefix + id);
  const jobs = stats?.steps.find((each) => each.step === id)?.jobs ?? 0;
  const wait = stats?.waits.find((each) => each.step === prefix + id);
  const what = [
    service ?? kinds[awaits ?? kind] ?? kind,
    pipeline,
    into && `→ ${into === '.' ? 'the document' : into}`,
    conditional && '· conditional',
  ];
  const link = (status: string) => linkTo('jobs', { ...filter, step: id, status, children: true });
  return (
    <article className={`step ${id === busiest ? 'busiest' : ''}`} aria-label={id}>
      <header>
        <b>{id}</b>
        <span className="faint">{what.filter(Boolean).join(' ')}</span>
        {jobs > 0 && (
          <a className="here" title="The jobs at this step" href={link('running,paused')}>
            {atLeast(jobs)} now
          </a>
        )}
      </header>
      {did && (
        <p>
          <span>{number(did.completed)} done</span>
          {did.skipped > 0 && <span>{number(did.skipped)} skipped</span>}
          {did.reused > 0 && <span>{number(did.reused)} cached</span>}
          {did.retries > 0 && <span>{number(did.retries)} retried</span>}
          {did.failed > 0 && (
            <a className="failed" href={link('failed')}>
              {number(did.failed)} failed
            </a>
          )}
          {did.meanMs !== undefined && <b title="The mean time of a call">{duration(did.meanMs)}</b>}
        </p>
      )}
      {id === busiest && <p className="why">Bottleneck{wait && `: waiting for ${wait.reason}`}</p>}
      {did?.meanMs && slowest?.meanMs ? <i style={{ width: `${(100 * did.meanMs) / slowest.meanMs}%` }} /> : null}
    </article>
  );
}
