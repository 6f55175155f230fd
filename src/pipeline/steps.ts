import type { Node } from '../core/plan.js';
import type { RunnablePlan, Work } from '../engine/action.js';
import type { Json } from '../value/json.js';
import type { Path } from '../value/path.js';
import { toText } from '../value/stringify.js';
import { compileAction } from './actions.js';
import { noteCatalogRemoval } from './catalog-removal.js';
import { type Body, compileCommon } from './common.js';
import { branchOf, type Cursor, idsOf, rejoin } from './cursor.js';
import { withNames } from './expressions.js';
import { bodyOf, compileCall, compileItems, fan } from './fan.js';
import { identityOf } from './identity.js';
import { compileIndex } from './index-step.js';
import { type ControlSettings, controlKinds, type StepSettings } from './schema.js';
import type { Unit } from './unit.js';
import { compileWait } from './wait.js';

const loopTurnsDefault = 1000;

type ControlKind = Exclude<keyof ControlSettings, 'index'>;

const forCalls = ['cost', 'cache', 'batch'];
const forOutputs = ['pick', 'expect', 'warn', 'into'];
/** Keys that would do nothing on a kind, and so are likelier meant for another step. */
const idleKeys: Record<string, string[]> = {
  call: ['retry'],
  wait: [...forOutputs, 'timeout'],
  stop: [...forOutputs, 'timeout', 'onError'],
  split: [...forOutputs, 'onError', 'retry'],
};

/** @param yields Given for the pipeline's own steps, where a `split` may stand. */
export async function compileSteps(
  unit: Unit,
  list: unknown[],
  at: Path,
  cursor: Cursor,
  yields?: RunnablePlan['yields'],
): Promise<Node<Work>[]> {
  const nodes: Node<Work>[] = [];
  for (const [index, settings] of (list as StepSettings[]).entries()) {
    const node = await compileStep(unit, settings, [...at, index], cursor);
    if (node) nodes.push(node);
    if (settings.split && !yields) {
      unit.source.mistakeInKey(
        [...at, index, 'split'],
        '"split" can stand only among the pipeline\'s own steps; here, use forEach',
      );
    }
  }
  // The steps after a split are its copies', and the document's own if the split is skipped.
  for (const [index, node] of nodes.entries()) {
    if (node.kind === 'fan' && node.mode.type === 'split')
      node.body = bodyOf(unit, nodes.slice(index + 1), yields ?? 'document');
  }
  return nodes;
}

async function compileStep(
  unit: Unit,
  settings: StepSettings,
  at: Path,
  cursor: Cursor,
): Promise<Node<Work> | undefined> {
  const { source } = unit;
  const { id } = settings;
  if (cursor.taken.has(id)) source.mistake([...at, 'id'], `the id "${id}" is taken by an earlier step`);
  cursor.taken.add(id);
  const allKinds = [...unit.kinds.keys(), ...controlKinds];
  const [kind, second] = allKinds.filter((name) => settings[name] !== undefined);
  if (second)
    source.mistakeInKey(
      [...at, second],
      `a step has one kind, and this has "${kind}" and "${second}"; make it two steps`,
    );
  if (!kind) source.mistake(at, `step "${id}" needs a kind: one of ${allKinds.join(', ')}`);

  const before = branchOf(cursor);
  const action = unit.kinds.get(kind ?? '');
  const retrying = { ...settings, retry: { ...cursor.retry, ...settings.retry } };
  // The step's own timeout is the signal's, so that `default` applies to it.
  if (settings.wait?.signal !== undefined) retrying.wait = { timeout: settings.timeout, ...settings.wait };
  let body: Body | undefined;
  if (action) {
    const compiled = await compileAction(unit, action, retrying, at, before);
    if (kind === 'catalog') noteCatalogRemoval(unit, settings, compiled, at, before);
    body = compiled;
  } else if (kind && kind !== 'index') {
    const idle = settings.wait?.signal === undefined ? (idleKeys[kind] ?? []) : [];
    for (const key of [...forCalls, ...idle].filter((each) => settings[each] !== undefined)) {
      source.mistakeInKey(
        [...at, key],
        `"${key}" does nothing on a ${kind} step; remove it, or move it to the step that it is for`,
      );
    }
    cursor.retry = retrying.retry;
    body = await compileControl(unit, kind as ControlKind, retrying as ControlSettings, [...at, kind], cursor);
    cursor.retry = before.retry;
  }
  const step = compileCommon(unit, settings, at, before);
  cursor.steps.add(id);
  unit.identity.push(identityOf(settings, at));
  if (kind === 'index') return compileIndex(unit, retrying, step, at, before);
  return body && { ...step, timeoutMs: action || kind === 'wait' ? undefined : settings.timeout, ...body };
}

async function compileControl(
  unit: Unit,
  kind: ControlKind,
  all: ControlSettings,
  at: Path,
  cursor: Cursor,
): Promise<Body> {
  const { expressions } = unit;
  switch (kind) {
    case 'set': {
      const value = expressions.template(all.set, at, cursor, 'omit');
      return { kind, value: (scope) => value.evaluate(scope) as Json };
    }
    case 'wait':
      return { kind, ...compileWait(unit, all.wait, at, cursor) };
    case 'stop': {
      const { status = 'completed', reason } =
        typeof all.stop === 'string' ? { status: all.stop, reason: undefined } : all.stop;
      const text = reason === undefined ? undefined : expressions.template(reason, [...at, 'reason'], cursor, 'error');
      return { kind, status, reason: text && ((scope) => toText(text.evaluate(scope) as Json)) };
    }
    case 'switch':
      return compileSwitch(unit, all.switch, at, cursor);
    case 'parallel':
      return compileParallel(unit, all.parallel, at, cursor);
    case 'loop':
      return compileLoop(unit, all.loop, at, cursor);
    case 'forEach': {
      const { steps, concurrency, onError = 'fail' } = all.forEach;
      const items = compileItems(unit, all.forEach.in, [...at, 'in'], cursor);
      const body = bodyOf(
        unit,
        await compileSteps(unit, steps, [...at, 'steps'], { ...branchOf(cursor, 'item', 'index'), subject: 'item' }),
        'last',
      );
      return fan({ type: 'forEach' }, items, body, concurrency, onError);
    }
    case 'split': {
      const { as, concurrency } = all.split;
      if (as.length === 0) unit.source.mistake([...at, 'as'], '"as" must name the field that holds each copy\'s item');
      const items = compileItems(unit, all.split.in, [...at, 'in'], cursor);
      cursor.names.add('item').add('index');
      return fan({ type: 'split', as }, items, bodyOf(unit, [], 'document'), concurrency, 'continue');
    }
    case 'call':
      return compileCall(unit, all.call, at, cursor);
  }
}

async function compileSwitch(unit: Unit, settings: ControlSettings['switch'], at: Path, cursor: Cursor): Promise<Body> {
  const branches = [];
  const ends: Cursor[] = [];
  for (const [index, { when, steps }] of settings.entries()) {
    if (when === undefined && index < settings.length - 1) {
      unit.source.mistake([...at, index], 'a branch without "when" always matches, so it must come last');
    }
    ends.push(branchOf(cursor));
    branches.push({
      when: when === undefined ? undefined : unit.expressions.condition(when, [...at, index, 'when'], cursor),
      steps: await compileSteps(unit, steps, [...at, index, 'steps'], ends[index] as Cursor),
    });
  }
  for (const end of ends) rejoin(cursor, end);
  return { kind: 'switch', branches };
}

async function compileParallel(
  unit: Unit,
  settings: ControlSettings['parallel'],
  at: Path,
  cursor: Cursor,
): Promise<Body> {
  const branches = [];
  const ends: Cursor[] = [];
  for (const [name, steps] of Object.entries(settings)) {
    const inner = { ...branchOf(cursor), taken: cursor.taken };
    ends.push(inner);
    branches.push({ name, steps: await compileSteps(unit, steps, [...at, name], inner) });
  }
  for (const end of ends) rejoin(cursor, end);
  return { kind: 'parallel', branches };
}

async function compileLoop(
  unit: Unit,
  { steps, until, max }: ControlSettings['loop'],
  at: Path,
  cursor: Cursor,
): Promise<Body> {
  if (until === undefined && max === undefined) unit.source.mistake(at, 'a loop needs "until", "max" or both');
  const inner = branchOf(cursor, 'index');
  // A turn can read what the turn before it left.
  for (const id of idsOf(steps, false)) inner.steps.add(id);
  const nodes = await compileSteps(unit, steps, [...at, 'steps'], inner);
  rejoin(cursor, inner);
  const ends =
    until === undefined ? undefined : unit.expressions.condition(until, [...at, 'until'], withNames(inner, ['output']));
  return { kind: 'loop', steps: nodes, until: ends, max: max ?? loopTurnsDefault };
}
