import type { JobStatus } from '../core/events.js';
import { stepMeasures } from '../engine/recorder.js';
import { msOfBand } from '../engine/tally.js';
import { countWaits } from '../engine/waits.js';
import { Activity, type Period } from '../store/activity.js';
import { Census, censusMax } from '../store/census.js';
import { countJobs } from '../store/counts.js';
import { oneOf, type Query, sql, storable } from '../store/sql.js';
import type { Hub } from './hub.js';
import { timeOf } from './views.js';

const minute = 60_000;

/** Each window's length in minutes, and that of its points. */
export const windows = {
  '15m': [15, 1 / 6],
  '1h': [60, 1],
  '6h': [360, 5],
  '24h': [1440, 15],
  '7d': [10_080, 120],
  '30d': [43_200, 480],
} as const;

export interface Scope {
  tenants: readonly string[] | undefined;
  pipeline?: string | undefined;
  version?: number | undefined;
}

export interface Window {
  window: keyof typeof windows;
  /** Where nothing happened in it, it ends at the last thing that did. */
  orLatest?: boolean | undefined;
}

function conditionOf({ tenants, pipeline, version }: Scope): Query {
  return sql`${tenants ? sql`tenant ${oneOf(tenants)}` : sql`1 = 1`}
    ${pipeline === undefined ? sql`` : sql`AND name = ${storable(pipeline)}`}
    ${version === undefined ? sql`` : sql`AND version = ${version}`}`;
}

async function select(hub: Hub, scope: Scope, { window, orLatest }: Window) {
  const ids = (await hub.pipelines.definitions.list(conditionOf(scope))).map(({ id }) => id);
  const activity = new Activity(hub.database);
  const [length, everyMs] = windows[window].map((minutes) => Math.round(minutes * minute)) as [number, number];
  const endingAt = (time: number): Period => {
    const to = time - (time % everyMs) + everyMs;
    return { from: to - length, to, everyMs };
  };
  const present = endingAt(Date.now());
  const latest = orLatest ? await activity.latest(ids) : undefined;
  const period = latest !== undefined && latest < present.from ? endingAt(latest) : present;
  return { ids, activity, period, span: { from: timeOf(period.from) as string, to: timeOf(period.to) as string } };
}

/** Every pipeline that is registered or has jobs, a run's included. */
export async function pipelineStats(hub: Hub, scope: Scope) {
  const versions = await hub.pipelines.definitions.list(conditionOf(scope));
  const cells = await countJobs(hub.database, sql`child = 0 AND ${conditionOf(scope)}`);
  const newest = new Map(versions.map((each) => [JSON.stringify([each.tenant, each.name]), each]));
  const all = [...newest.values()].map(async ({ tenant, name }) => {
    const own = cells.filter((cell) => cell.tenant === tenant && cell.pipeline === name);
    const jobs: Record<JobStatus, number> = {
      running: 0,
      paused: 0,
      completed: 0,
      dropped: 0,
      failed: 0,
      cancelled: 0,
    };
    for (const cell of own) jobs[cell.status] += cell.jobs;
    const running = own.filter(({ status }) => status === 'running').map(({ pipelineId }) => pipelineId);
    const registered = versions.findLast((each) => each.tenant === tenant && each.name === name && each.version);
    const backlog = running.length > 0 ? await hub.roster.countReady(running, censusMax) : 0;
    return { name, tenant, version: registered?.version ?? undefined, jobs, backlog };
  });
  return (await Promise.all(all)).sort((one, other) => one.name.localeCompare(other.name));
}

/** The jobs that ended in one stretch of time. */
class Ends {
  readonly counts = { completed: 0, dropped: 0, failed: 0, cancelled: 0 };
  readonly #bands = new Map<number, number>();

  add(measure: string, amount: number): void {
    if (measure in this.counts) this.counts[measure as keyof Ends['counts']] += amount;
    else this.#bands.set(Number(measure), (this.#bands.get(Number(measure)) ?? 0) + amount);
  }

  get view() {
    return { ...this.counts, medianMs: this.#quantile(0.5), p95Ms: this.#quantile(0.95) };
  }

  #quantile(share: number): number | undefined {
    const bands = [...this.#bands].sort(([one], [other]) => one - other);
    let left = share * bands.reduce((sum, [, jobs]) => sum + jobs, 0);
    for (const [band, jobs] of bands) {
      left -= jobs;
      if (left <= 0) return msOfBand(band);
    }
    return undefined;
  }
}

export async function activityStats(hub: Hub, scope: Scope, window: Window) {
  const { ids, activity, period, span } = await select(hub, scope, window);
  const { from, to, everyMs } = period;
  const points = Array.from({ length: (to - from) / everyMs }, () => new Ends());
  const total = new Ends();
  for (const { at, measure, amount } of await activity.ofJobs(ids, period)) {
    points[Math.floor((at - from) / everyMs)]?.add(measure, amount);
    total.add(measure, amount);
  }
  const shown = points.map(({ view }, index) => ({ at: timeOf(from + index * everyMs) as string, ...view }));
  return { ...span, everyMs, total: total.view, points: shown };
}

export async function stepStats(hub: Hub, scope: Scope, window: Window) {
  const { ids, activity, period, span } = await select(hub, scope, window);
  const amounts = await activity.ofSteps(ids, period);
  const open = await countJobs(hub.database, sql`status IN ('running', 'paused') AND ${conditionOf(scope)}`);
  const standing = await new Census(hub.database).atSteps([...new Set(open.map(({ pipelineId }) => pipelineId))]);
  const held = [...(hub.engine?.residence.held.values() ?? [])];
  const waits = countWaits(held.filter(({ family }) => ids.includes(family.line.program.id)));
  const sums = new Map(amounts.map(({ step, measure, amount }) => [`${measure} ${step}`, amount]));
  const steps = [...new Set([...amounts.map(({ step }) => step), ...standing.keys()])].map((step) => {
    const { timed, timedMs, ...counts } = Object.fromEntries(
      stepMeasures.map((measure) => [measure, sums.get(`${measure} ${step}`) ?? 0]),
    ) as Record<(typeof stepMeasures)[number], number>;
    return { step, jobs: standing.get(step) ?? 0, ...counts, meanMs: timed > 0 ? timedMs / timed : undefined };
  });
  return { ...span, steps, waits };
}
