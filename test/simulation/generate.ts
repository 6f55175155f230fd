import { Chance } from './chance.js';

const depthMax = 3;

/**
 * A random pipeline, the pipelines that it calls, and its documents.
 * With `hasty`, it also has deadlines and timeouts, whose outcome depends on timing.
 */
export function generate(seed, { hasty = false } = {}) {
  const chance = new Chance(`pipeline ${seed}`);
  const generator = new Generator(chance, hasty);
  const pipeline = generator.pipeline('main', { depth: 0 });
  const documents = chance.list(1, 4, () => ({
    n: chance.between(0, 50),
    list: chance.list(0, 4, () => chance.between(0, 9)),
  }));
  return { pipeline, called: generator.called, documents };
}

/**
 * A `place` says what a step may do: which `reads` are in scope, whether it may end its job (`mayStop`), and whether
 * its failure would be put up with (`sheltered`) or comes after the job's own (`rescuing`).
 */
class Generator {
  called = {};
  #count = 0;

  constructor(chance, hasty) {
    this.chance = chance;
    this.hasty = hasty;
    this.stepsMax = chance.pick(3, 6, 10, 16);
  }

  pipeline(name, outer) {
    const { chance } = this;
    const rescued = chance.oneIn(4);
    const start = { ...outer, reads: ['doc.n', 'input.n', 'doc.a', 'doc.b', 'doc.deep?.x'], mayStop: true };
    const place = { ...start, reads: [...start.reads], sheltered: outer.sheltered || (rescued && outer.depth > 0) };
    const steps = this.steps(place, 3);
    while (chance.oneIn(5)) {
      const split = { in: this.items(), as: 'part', concurrency: chance.pick(undefined, 1, 2) };
      steps.push({ id: this.id(place), split, when: chance.oneIn(5) ? this.condition(place) : undefined });
      place.reads.push('item', 'index', 'doc.part');
      steps.push(...this.steps(place, 2));
    }
    const rescue = { ...start, reads: [...start.reads, 'error.step'], rescuing: true, sheltered: true };
    return {
      name,
      steps,
      output: chance.oneIn(3) ? { doc: '${doc}', last: this.read(place) } : undefined,
      onFailure: rescued ? this.steps(rescue, 2) : undefined,
      timeout: this.timeout(),
    };
  }

  /** Adds the new steps to what `place` can read. */
  steps(place, most) {
    return this.chance.list(1, most, () => {
      const step = this.step(place);
      place.reads.push(`steps.${step.id}`);
      return step;
    });
  }

  step(outer) {
    const { chance } = this;
    const id = this.id(outer);
    const nests = outer.depth < depthMax && this.#count < this.stepsMax && !chance.oneIn(3);
    const stoppers = (kind) => (outer.mayStop ? [kind] : []);
    const kind = nests
      ? chance.pick('switch', 'parallel', 'parallel', 'forEach', 'forEach', 'loop', ...stoppers('call'))
      : chance.pick('probe', 'probe', 'probe', 'probe', 'set', 'wait', ...stoppers('stop'));
    const step = { id, when: chance.oneIn(kind === 'stop' ? 1.5 : 6) ? this.condition(outer) : undefined };
    if (kind !== 'stop' && chance.oneIn(6)) step.onError = 'continue';
    const place = { ...outer, depth: outer.depth + 1, sheltered: outer.sheltered || step.onError !== undefined };
    if (kind !== 'stop' && kind !== 'wait') {
      step.into = chance.pick(undefined, undefined, 'a', 'b', id, id, id, 'deep.x', `deep.${id}`);
      if (chance.oneIn(40)) step.into = chance.pick('.', 'n.misfit', 'deep');
      if (chance.oneIn(6)) step.pick = { picked: '${result ?? null}' };
      if (kind !== 'probe' && chance.oneIn(15)) step.expect = this.condition(outer);
    }
    if (nests) step.timeout = this.timeout();
    return { ...step, ...this[kind](place) };
  }

  probe(place) {
    const { chance } = this;
    const style = chance.pick('plain', 'plain', 'polled', 'batched');
    const ask = { about: [this.read(place), this.read(place)], curable: !place.sheltered };
    return {
      probe: style === 'batched' ? { asks: '${batch}' } : { asks: [ask], polled: style === 'polled' },
      batch: style === 'batched' ? { item: ask, size: chance.between(2, 5) } : undefined,
      cache: chance.oneIn(4) || undefined,
      expect: "${result !== 'garbled'}",
      retry: { attempts: 4, delay: chance.pick('10ms', '10ms', '5s') },
    };
  }

  set(place) {
    return { set: this.chance.pick(this.read(place), { one: this.read(place), two: this.read(place) }) };
  }

  wait() {
    return { wait: { for: this.chance.pick('5ms', '100ms', '4s', '1h') } };
  }

  stop() {
    return { stop: { status: this.chance.pick('completed', 'dropped', 'failed'), reason: 'as planned' } };
  }

  switch(place) {
    const ends = this.chance.list(1, 3, () => within(place));
    const branches = ends.map((inner) => ({ when: this.condition(place), steps: this.steps(inner, 2) }));
    if (this.chance.oneIn(2)) branches.at(-1).when = undefined;
    rejoin(place, ends);
    return { switch: branches };
  }

  /** Only one branch may end the job, or the result would depend on which came first. */
  parallel(place) {
    const stopper = this.chance.between(0, 2);
    const ends = this.chance.list(2, 3, (index) => ({ ...within(place), mayStop: place.mayStop && index === stopper }));
    const branches = ends.map((inner, index) => [`branch${index}`, this.steps(inner, 2)]);
    if (ends[stopper]?.mayStop && this.chance.oneIn(3))
      branches[stopper][1].push({ id: this.id(place), ...this.stop() });
    rejoin(place, ends);
    return { parallel: Object.fromEntries(branches) };
  }

  forEach(place) {
    const onError = this.chance.pick(undefined, undefined, 'continue');
    const inner = { ...within(place, 'item', 'index'), mayStop: true, sheltered: place.sheltered || !!onError };
    const concurrency = this.chance.pick(undefined, 1, 2);
    return { forEach: { in: this.items(), concurrency, onError, steps: this.steps(inner, 2) } };
  }

  loop(place) {
    const inner = within(place, 'index');
    const steps = this.steps(inner, 2);
    rejoin(place, [inner]);
    const until = this.chance.pick(undefined, '${index >= input.n % 3}');
    return { loop: { steps, until, max: this.chance.between(2, 3) } };
  }

  call(place) {
    const name = `called${this.#count++}`;
    this.called[name] = this.pipeline(name, place);
    return { call: { pipeline: name, input: { n: '${input.n + 1}', list: '${input.list}', a: this.read(place) } } };
  }

  id({ rescuing }) {
    return `${rescuing ? 'rescue' : 'step'}${this.#count++}`;
  }

  read({ reads }) {
    return `\${${this.chance.pick(...reads, ...reads.slice(-3))} ?? input.n}`;
  }

  condition({ reads }) {
    const number = this.chance.pick('input.n', ...(reads.includes('index') ? ['(input.n + (index ?? 0))'] : []));
    return `\${${number} % ${this.chance.between(2, 3)} ${this.chance.pick('===', '!==')} 0}`;
  }

  items() {
    return this.chance.pick('${input.list}', '${input.list}', ['x', 'y'], ['${input.n}', 1, 1]);
  }

  timeout() {
    return this.hasty && this.chance.oneIn(2) ? this.chance.pick('10ms', '50ms', '300ms', '6s') : undefined;
  }
}

function within(place, ...names) {
  return { ...place, reads: [...place.reads, ...names] };
}

function rejoin(place, ends) {
  const steps = ends.flatMap(({ reads }) => reads.filter((read) => read.startsWith('steps.')));
  place.reads.push(...new Set(steps.filter((read) => !place.reads.includes(read))));
}
