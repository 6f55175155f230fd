import assert from 'node:assert/strict';

/** After these, the same answer would be no use. */
const newAnswerCodes = ['expect', 'lost'];

/** Holds each call against what is on disk at that moment, and each commit against those before it. */
export class Auditor {
  /** By position: how many calls' results were applied, `onFailure` steps aside. */
  answers = [];
  #jobs = new Map();
  /** By job and step: the durable task that has no durable outcome. */
  #open = new Map();
  #questionsByKey = new Map();
  #requestsByKey = new Map();

  committed({ jobs }) {
    for (const { id, placement, events } of jobs) {
      if (events[0]?.type !== 'created') continue;
      this.#jobs.set(id, { ...placement, key: events[0].key, questions: new Map(), closed: new Set() });
    }
    for (const { id, events } of jobs) for (const event of events) this.#note(this.#jobs.get(id), event);
  }

  #note(job, event) {
    const { type, step } = event;
    if (type === 'reopened') {
      assert.match(job.ended, /failed|cancelled/, 'only a job that went wrong is retried');
      job.questions.clear();
    } else assert.equal(job.ended, undefined, 'nothing follows an end');
    job.ended = type === 'ended' ? event.status : undefined;
    if (!step) return;

    const name = `${job.key} ${step}`;
    const place = `${event.block} ${step}`;
    assert(!job.closed.has(place), `${name} is over, so nothing more happens to it`);
    if (['completed', 'skipped', 'tolerated'].includes(type)) job.closed.add(place);
    if (type === 'abandoned') this.#open.delete(name);
    if (event.task === undefined) return;
    if (type === 'scheduled') {
      assert(!this.#open.has(name), `${name} has one task at a time`);
      if (!job.questions.has(place)) job.questions.set(place, {});
      this.#open.set(name, { number: event.task, step, question: job.questions.get(place) });
      return;
    }
    const task = this.#open.get(name);
    assert.equal(task?.number, event.task, `a result is applied once, to the open task of ${name}`);
    if (type === 'accepted') {
      assert.equal(task.question.handle, undefined, `${name} is accepted once`);
      task.question.handle = event.handle;
      return;
    }
    this.#open.delete(name);
    if (type === 'attemptFailed' && newAnswerCodes.includes(event.error.code)) job.questions.delete(place);
    if (type === 'completed' && !step.startsWith('rescue')) {
      let top = job;
      while (top.parentId !== undefined) top = this.#jobs.get(top.parentId);
      this.answers[top.position] = (this.answers[top.position] ?? 0) + 1;
    }
  }

  /** Gives the task that the call is for, unless it is for several. */
  called({ step, asks, batched }, { key, handle, scope }, life) {
    const request = JSON.stringify([step, asks]);
    assert.equal(this.#requestsByKey.get(key) ?? request, request, 'a key always comes with the same request');
    this.#requestsByKey.set(key, request);
    if (batched) {
      const tasks = [...this.#open.values()].filter((task) => task.step === step);
      assert(tasks.length > 0, `a batched call of ${step} is sent only for durable tasks`);
      return undefined;
    }
    const name = `${scope.job.id} ${step}`;
    const task = this.#open.get(name);
    assert(task, `${name} is called only once its task is durable, and never once its result is`);
    assert.notEqual(task.answeredIn, life, `${name} was answered, and only a crash repeats a call`);
    const { question } = task;
    question.key ??= key;
    assert.equal(key, question.key, `${name} keeps its key across crashes and automatic retries`);
    assert(question === (this.#questionsByKey.get(key) ?? question), `${name} has a new key for a new answer`);
    this.#questionsByKey.set(key, question);
    assert.equal(handle, question.handle, `${name} polls its stored handle, and does not submit again`);
    return task;
  }

  finished() {
    assert.deepEqual([...this.#open.keys()], [], 'no task is left open');
  }
}
