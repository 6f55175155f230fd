import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { Hub } from '../hub/hub.js';
import type { Version } from '../hub/pipelines.js';
import { countJobs } from '../store/counts.js';
import { oneOf, sql } from '../store/sql.js';
import type { Server } from './server.js';

let ofProcess: Registry | undefined;

/** Prometheus metrics, read as they are asked for, so that no step pays for them. */
export async function metricsOf({ hub, outbox }: Server, tenants: readonly string[] | undefined): Promise<Registry> {
  const registry = new Registry();
  await addStored(registry, hub, tenants);
  addSteps(registry, hub, tenants);
  const events = gauge(registry, 'outbox_events', 'Events that are not delivered', ['subscription', 'status']);
  for (const { subscription, pending, dead } of await outbox.backlog()) {
    if (tenants && !tenants.some((tenant) => tenant === outbox.get(subscription)?.tenant)) continue;
    events.set({ subscription, status: 'pending' }, pending);
    events.set({ subscription, status: 'dead' }, dead);
  }
  if (tenants) return registry;
  if (!ofProcess) {
    ofProcess = new Registry();
    collectDefaultMetrics({ register: ofProcess });
  }
  const { engine } = hub;
  gauge(registry, 'engine_up', 'Whether the engine runs', []).set(Number(engine?.running === true));
  gauge(registry, 'jobs_in_memory', 'Jobs that this node holds', []).set(engine?.residence.held.size ?? 0);
  return Registry.merge([registry, ofProcess]);
}

/** These are the whole store's, so every node of a cluster gives the same. */
async function addStored(registry: Registry, hub: Hub, tenants: readonly string[] | undefined): Promise<void> {
  const jobs = gauge(registry, 'jobs', 'Jobs in the store, children aside', ['tenant', 'pipeline', 'status']);
  const scope = tenants ? sql`child = 0 AND tenant ${oneOf(tenants)}` : sql`child = 0`;
  for (const { tenant, pipeline, status, jobs: count } of await countJobs(hub.database, scope)) {
    jobs.inc({ tenant, pipeline, status }, count);
  }
  const tasks = gauge(registry, 'queue_tasks', 'Open tasks on worker queues', ['tenant', 'queue', 'status']);
  for (const tenant of tenants ?? (await hub.pipelines.definitions.tenants())) {
    for (const { queue, queued, running } of await hub.queues.offers.states(tenant)) {
      tasks.set({ tenant, queue, status: 'queued' }, queued);
      tasks.set({ tenant, queue, status: 'running' }, running);
    }
  }
}

function addSteps(registry: Registry, hub: Hub, tenants: readonly string[] | undefined): void {
  const perStep = ['tenant', 'pipeline', 'step'];
  const counter = (name: string, help: string, labelNames = perStep) =>
    new Counter({ name: `millrace_${name}_total`, help, labelNames, registers: [registry] });
  const steps = counter('steps', 'Steps that have ended on this node', [...perStep, 'outcome']);
  const calls = counter('calls', 'Calls sent, polls and refused ones included');
  const seconds = counter('call_seconds', 'Time spent in calls');
  const retries = counter('retries', 'Failed attempts that were followed by another');
  const reused = counter('reused', 'Results that came from the cache');
  const cost = counter('cost', "The sum of the steps' cost");
  const inFlight = gauge(registry, 'service_calls_in_flight', 'Calls awaiting their reply', ['tenant', 'service']);
  const waiting = gauge(registry, 'service_calls_waiting', 'Calls not yet sent', ['tenant', 'service']);
  const limit = gauge(registry, 'service_concurrency', 'Calls allowed at once just now', ['tenant', 'service']);
  for (const { program, tally, dispatcher } of hub.engine?.lines ?? []) {
    const { tenant, definition, ofRun } = program as Version;
    if (ofRun || tenants?.includes(tenant) === false) continue;
    for (const each of tally.steps) {
      const labels = { tenant, pipeline: definition.name, step: each.step };
      for (const outcome of ['completed', 'skipped', 'failed'] as const)
        steps.inc({ ...labels, outcome }, each[outcome]);
      calls.inc(labels, each.calls);
      seconds.inc(labels, each.callMs / 1000);
      retries.inc(labels, each.retries);
      reused.inc(labels, each.reused);
      cost.inc(labels, each.cost);
    }
    for (const { state } of dispatcher.gates) {
      const labels = { tenant, service: state.name };
      inFlight.set(labels, state.inFlight);
      waiting.set(labels, state.waiting);
      limit.set(labels, state.limit);
    }
  }
}

function gauge(registry: Registry, name: string, help: string, labelNames: string[]): Gauge {
  return new Gauge({ name: `millrace_${name}`, help, labelNames, registers: [registry] });
}
