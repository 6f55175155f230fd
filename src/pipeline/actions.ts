import { type ActionNode, defaultRetry, type Evaluate, type RetryPolicy, type Step } from '../core/plan.js';
import type { Batching, Work } from '../engine/action.js';
import type { Read } from '../expression/reads.js';
import type { Endpoint } from '../http/endpoint.js';
import type { StepContext, StepKind } from '../steps/kind.js';
import { Fault } from '../value/fault.js';
import { describeType, ExactNumber, type Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import { findBrokers } from './brokers.js';
import { branchOf, type Cursor } from './cursor.js';
import { type Place, valuesRead, withNames } from './expressions.js';
import { suggest } from './mistakes.js';
import type { StepSettings } from './schema.js';
import type { Unit } from './unit.js';

const defaults = {
  timeoutMs: 5 * 60_000,
  pendingTimeoutMs: 60 * 60_000,
  batch: { size: 32, wait: 20 },
};

/** Builds a step of some kind, and puts the engine's retries, timeouts, cache and batching around it. */
export async function compileAction(
  unit: Unit,
  kind: StepKind,
  settings: StepSettings,
  at: Path,
  place: Cursor,
): Promise<Omit<ActionNode<Work>, keyof Step>> {
  const label = unit.stepPrefix + settings.id;
  const reads: Read[] = [];
  const context = createContext(
    unit,
    settings,
    [...at, kind.name],
    settings.batch ? branchOf(place, 'batch') : place,
    reads,
  );
  const built = await kind.build(settings[kind.name], context);
  const endpoint = built.endpoint ?? unit.directory.unguided(label);
  const { cache, batch, timeout } = settings;
  if (batch && built.polls) unit.source.mistakeInKey([...at, 'batch'], 'a step cannot have both "batch" and "poll"');
  const { awaits } = built;
  if (batch && awaits) unit.source.mistakeInKey([...at, 'batch'], 'a step that awaits its result cannot share a call');
  else if (batch && !reads.some(({ path }) => path[0] === 'batch')) {
    unit.source.mistakeInKey(
      [...at, 'batch'],
      'the request never reads ${batch}, the list of the items that share the call',
    );
  }
  const callTimeoutMs = built.polls || awaits ? (endpoint.timeoutMs ?? timeout) : (timeout ?? endpoint.timeoutMs);
  return {
    kind: 'action',
    retry: retryPolicy(settings, endpoint),
    // A cached result is looked for first, on the way that calls take.
    awaits: awaits && { ...awaits, direct: awaits.queue !== undefined && !cache },
    work: {
      label,
      action: built,
      service: built.service ?? endpoint.service,
      timeoutMs: built.timesItself ? Number.POSITIVE_INFINITY : (callTimeoutMs ?? defaults.timeoutMs),
      pendingTimeoutMs: timeout ?? Math.max(endpoint.timeoutMs ?? 0, defaults.pendingTimeoutMs),
      cost: compileCost(unit, settings, endpoint, at, place),
      cacheMs: cache === true ? Number.POSITIVE_INFINITY : cache || 0,
      reusable: cache !== false,
      batching: batch && compileBatching(unit, batch, [...at, 'batch'], place, reads),
    },
  };
}

export function retryPolicy(settings: StepSettings, endpoint: Endpoint): RetryPolicy {
  const {
    attempts = defaultRetry.attempts,
    delay = defaultRetry.delayMs,
    maxDelay,
  } = { ...endpoint.retry, ...settings.retry };
  return { attempts, delayMs: delay, maxDelayMs: maxDelay ?? Math.max(delay, defaultRetry.maxDelayMs) };
}

function findService(unit: Unit, name: string, at: Path): Endpoint {
  const endpoint = unit.endpoints.get(name);
  if (endpoint) return endpoint;
  const guess = suggest(name, unit.endpoints.keys(), 'the services are') || '; add it under "services"';
  unit.source.mistake(at, `unknown service "${name}"${guess}`);
  return unit.directory.forOrigin('http://unknown.invalid', 0);
}

export function findReachableService(unit: Unit, name: string, at: Path): Endpoint {
  const endpoint = findService(unit, name, at);
  if (!endpoint.declared) unit.source.mistake(at, `service "${name}" needs "url" or "discover"`);
  return endpoint;
}

function createContext(unit: Unit, settings: StepSettings, base: Path, place: Cursor, reads: Read[]): StepContext {
  const { expressions, source, directory } = unit;
  const noted = <Compiled extends { reads: readonly Read[] }>(compiled: Compiled) => {
    reads.push(...compiled.reads);
    return compiled;
  };
  const unguided = () => directory.unguided(unit.stepPrefix + settings.id);
  return {
    id: settings.id,
    limits: unit.limits,
    access: unit.access,
    timeoutMs: settings.timeout,
    names: place.names,
    subject: settings.batch ? 'batch' : place.subject,
    template: (value, at, names) =>
      noted(expressions.template(value, [...base, ...at], withNames(place, names), 'error')),
    pieces: (text, at, names) =>
      expressions
        .pieces(text, [...base, ...at], withNames(place, names))
        .map((piece) => (typeof piece === 'string' ? piece : noted(piece))),
    condition: (value, at, names) => noted(expressions.condition(value, [...base, ...at], withNames(place, names))),
    checkReads: (own, at) => expressions.checkReads(noted({ reads: own }).reads, [...base, ...at], place),
    valuesRead: (scope) => valuesRead(reads, scope),
    service: (name, at) => findService(unit, name, [...base, ...at]),
    reachableService: (name, at) => findReachableService(unit, name, [...base, ...at]),
    serviceAt: (origin) => (origin === undefined ? unguided() : directory.forOrigin(origin, unit.outageMs)),
    callbackUrl: unit.callbackUrl,
    tenant: unit.tenant,
    brokers: async (broker) => ({ brokers: await findBrokers(unit, broker, base), outageMs: unit.outageMs }),
    load: (reference, at) => unit.loadExport(reference, [...base, ...at]),
    mistake: (at, message) => source.mistake([...base, ...at], message),
  };
}

export function compileCost(
  unit: Unit,
  { cost, batch }: StepSettings,
  endpoint: Endpoint,
  at: Path,
  place: Place,
): Evaluate<number> | undefined {
  if (cost === undefined && (batch?.cost || endpoint.service.rates.some(({ of }) => of === 'cost'))) {
    unit.source.mistakeInKey(
      [...at, 'id'],
      'a limit on cost applies to this step, so it needs "cost" (0 if it is free)',
    );
  }
  if (typeof cost !== 'string') return cost === undefined ? undefined : () => cost;
  const template = unit.expressions.expression(cost, [...at, 'cost'], place, 'error');
  return (scope) => {
    const value = template.evaluate(scope);
    const amount = value instanceof ExactNumber ? Number(value.text) : value;
    if (typeof amount === 'number' && amount >= 0) return amount;
    throw new Fault(
      'expression',
      `"cost" must be a number of 0 or more, not ${typeof amount === 'number' ? amount : describeType(value)}`,
    );
  };
}

function compileBatching(
  unit: Unit,
  batch: NonNullable<StepSettings['batch']>,
  at: Path,
  place: Place,
  reads: Read[],
): Batching {
  const item = unit.expressions.template(batch.item, [...at, 'item'], place, 'error');
  const { results: resultsText = '${result}' } = batch;
  const results = unit.expressions.expression(
    resultsText,
    [...at, 'results'],
    withNames(place, ['result', 'batch']),
    'error',
  );
  const shared = [...reads, ...results.reads];
  return {
    item: (scope) => item.evaluate(scope) as Json,
    group: (scope) => valuesRead(shared, scope),
    results: (scope) => results.evaluate(scope),
    identity: (scope) => `${resultsText}\n${valuesRead(results.reads, scope)}`,
    size: batch.size ?? defaults.batch.size,
    costMax: batch.cost ?? Number.POSITIVE_INFINITY,
    waitMs: batch.wait ?? defaults.batch.wait,
  };
}
