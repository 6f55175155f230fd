import { answerTo, fateOf } from './service.js';

// What a pipeline means, with no events, tasks or time. It shares no code with the source.

class Failed {
  constructor(step, code, item = undefined) {
    Object.assign(this, { step, code, item });
  }
}

class Stopped {
  constructor(status, frame) {
    Object.assign(this, { status, frame });
  }
}

/**
 * What a document comes to. `answers` counts the calls whose results it keeps, `onFailure` steps aside;
 * it is undefined where timing decides how much work is begun.
 */
export function interpret({ pipeline, called }, input, healed) {
  const interpreter = new Interpreter(called, healed);
  const { status, outputs, error } = interpreter.pipeline(pipeline, input);
  return { status, outputs, error: error && { ...error }, answers: interpreter.racy ? undefined : interpreter.answers };
}

/** A `frame` is the `names` in scope, the `state` that steps change, and the `last` output among its steps. */
class Interpreter {
  answers = 0;
  racy = false;

  constructor(called, healed) {
    Object.assign(this, { called, healed });
  }

  pipeline({ steps, output = '${doc}', onFailure }, input) {
    const root = { names: { input }, state: { doc: input, steps: {}, writes: [] } };
    return this.job(steps, root, (frame) => evaluate(output, frame), onFailure);
  }

  job(steps, root, yields, onFailure = undefined) {
    const job = { yields };
    const ending = (status, frame) => ({
      status,
      outputs: job.copies ?? (status === 'completed' ? [yields(frame)] : []),
      wasSplit: job.copies !== undefined,
    });
    const exit = attempt(() => this.block(steps, root, job));
    if (!(exit instanceof Failed)) return ending(exit?.status ?? 'completed', exit?.frame ?? root);
    const rescue = { names: { ...root.names, error: exit }, state: { ...root.state } };
    const second = onFailure && attempt(() => this.block(onFailure, rescue, job));
    return second instanceof Stopped ? ending(second.status, second.frame) : { ...ending('failed'), error: exit };
  }

  block(steps, frame, job = undefined) {
    for (const [index, step] of steps.entries()) {
      let output: unknown;
      try {
        if (step.when === undefined || evaluate(step.when, frame)) {
          if (step.split) this.split(step, steps.slice(index + 1), frame, job);
          output = this.step(step, frame);
        }
      } catch (exit) {
        if (!(exit instanceof Failed) || step.onError !== 'continue') throw exit;
      }
      frame.state.steps = { ...frame.state.steps, [step.id]: output };
      if (output !== undefined) frame.last = output;
    }
    return frame.last;
  }

  step(step, frame) {
    if (step.switch && !chosenBranch(step, frame)) return undefined;
    const kind = ['probe', 'set', 'wait', 'stop', 'switch', 'parallel', 'forEach', 'loop', 'call'].find((k) => step[k]);
    const joined = { writes: [], steps: {} };
    const result = this[kind](step, frame, joined);
    const output = step.pick ? evaluate(step.pick, frame, { result }) : result;
    if (step.expect && !evaluate(step.expect, frame, { result, output })) throw new Failed(step.id, 'expect');
    const writes = [...joined.writes, ...writesOf(step, output)];
    const { state } = frame;
    state.doc = writes.reduce((doc, { path, value }) => put(doc, path, value, step), state.doc);
    state.writes = [...state.writes, ...writes];
    state.steps = { ...state.steps, ...joined.steps };
    if (kind === 'probe' && step.id.startsWith('step')) this.answers++;
    return output;
  }

  probe(step, frame) {
    const ask = evaluate(step.batch?.item ?? step.probe.asks[0], frame);
    if (fateOf(step.id, ask, this.healed) === 'refused') throw new Failed(step.id, 'refused');
    return answerTo(step.id, ask, this.healed);
  }

  set(step, frame) {
    return evaluate(step.set, frame);
  }

  wait() {}

  stop({ id, stop }, frame) {
    throw stop.status === 'failed' ? new Failed(id, 'stop') : new Stopped(stop.status, frame);
  }

  switch(step, frame) {
    return this.block(chosenBranch(step, frame).steps, { ...frame, last: undefined });
  }

  loop({ id, loop }, frame) {
    for (let index = 0; index < loop.max; index++) {
      const turn = { names: { ...frame.names, index }, state: frame.state };
      const output = this.block(loop.steps, turn);
      if (loop.until ? evaluate(loop.until, turn, { output }) : index === loop.max - 1) return output;
    }
    throw new Failed(id, 'limit.turns');
  }

  parallel({ id, parallel }, frame, joined) {
    const branches = Object.entries(parallel).map(([name, steps]) => {
      const branch = { names: frame.names, state: { ...frame.state, writes: [] } };
      return { name, exit: attempt(() => this.block(steps, branch)), ...branch };
    });
    const exits = branches.flatMap(({ exit }) => exit ?? []);
    const stop = exits.find((exit) => exit instanceof Stopped);
    this.racy ||= stop !== undefined;
    if (exits.length > 0) throw stop ?? exits[0];
    for (const { state } of branches) {
      const clash = (one) => joined.writes.some((other) => leadsInto(one, other) || leadsInto(other, one));
      if (state.writes.some(clash)) throw new Failed(id, 'conflict');
      joined.writes.push(...state.writes);
      for (const key in state.steps)
        if (state.steps[key] !== frame.state.steps[key]) joined.steps[key] = state.steps[key];
    }
    return Object.fromEntries(branches.map(({ name, last }) => [name, last ?? null]));
  }

  forEach({ forEach }, frame) {
    const outputs = [];
    for (const [index, item] of evaluate(forEach.in, frame).entries()) {
      const root = { names: { ...frame.names, item, index }, state: { ...frame.state } };
      const { status, error, ...child } = this.job(forEach.steps, root, ({ last }) => last ?? root.last ?? null);
      if (error && forEach.onError !== 'continue') {
        this.racy = true;
        throw atItem(error, index);
      }
      if (status !== 'dropped')
        outputs.push(error ? { error: { step: error.step, code: error.code } } : child.outputs[0]);
    }
    return outputs;
  }

  split({ split }, rest, frame, job) {
    const copies = evaluate(split.in, frame).map((item, index) => {
      const state = { ...frame.state, doc: { ...frame.state.doc, [split.as]: item } };
      return this.job(rest, { names: { ...frame.names, item, index }, state }, job.yields);
    });
    job.copies = copies.flatMap(({ outputs }) => outputs);
    const failed = copies.findIndex(({ error }) => error);
    if (failed !== -1) throw atItem(copies[failed].error, failed);
    throw new Stopped(copies.every(({ status }) => status === 'dropped') ? 'dropped' : 'completed', frame);
  }

  call({ call }, frame) {
    const { status, outputs, error, wasSplit } = this.pipeline(this.called[call.pipeline], evaluate(call.input, frame));
    if (error) throw error;
    if (status === 'dropped') throw new Stopped(status, frame);
    return wasSplit ? outputs : outputs[0];
  }
}

/** How some steps were left early, if they were. */
function attempt(run) {
  try {
    run();
    return undefined;
  } catch (exit) {
    if (exit instanceof Error) throw exit;
    return exit;
  }
}

const chosenBranch = (step, frame) => step.switch.find(({ when }) => when === undefined || evaluate(when, frame));
const atItem = ({ step, code, item = [] }, index) => new Failed(step, code, [index, ...item]);
const leadsInto = (outer, inner) => `${inner.path.join('.')}.`.startsWith(`${outer.path.join('.')}.`);
const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function writesOf({ id, into }, value) {
  if (into === undefined || value === undefined) return [];
  if (into !== '.') return [{ path: into.split('.'), value }];
  if (!isRecord(value)) throw new Failed(id, 'into');
  return Object.entries(value).map(([key, member]) => ({ path: [key], value: member }));
}

function put(container, [key, ...rest], value, step) {
  if (!isRecord(container)) throw new Failed(step.id, 'into');
  return { ...container, [key]: rest.length === 0 ? value : put(container[key] ?? {}, rest, value, step) };
}

function evaluate(template, frame, more = {}) {
  if (Array.isArray(template)) return template.map((element) => evaluate(element, frame, more));
  if (isRecord(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, member]) => [key, evaluate(member, frame, more)]));
  }
  if (typeof template !== 'string' || !template.startsWith('${')) return template;
  const names = '{ doc, input, steps, item, index, error, result, output }';
  return new Function(names, `return ${template.slice(2, -1)}`)({ ...frame.names, ...frame.state, ...more });
}
