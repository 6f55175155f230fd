import { parse } from '../../src/value/parse.js';
import { stringify } from '../../src/value/stringify.js';

const read = (text) => parse(text, Number.POSITIVE_INFINITY);

/** A Journal that keeps text, as a real one does, so nothing that it gives back is shared with the engine. */
export class MemoryJournal {
  secret = 'simulated';
  firstJobId = 1;
  jobs = new Map();
  #cache = new Map();
  #usage = [];

  reopen() {
    this.firstJobId = Math.max(0, ...this.jobs.keys()) + 1;
    return this;
  }

  async commit(commit) {
    return this.land(stringify(commit));
  }

  /** Stores a commit that was turned into text when it was handed over. */
  land(text) {
    const { at, jobs, cached, usage } = read(text);
    for (const { id, version, events } of jobs) {
      const stored = this.jobs.get(id)?.entries.length ?? 0;
      if (version !== stored + Math.min(1, events.length)) throw new Error(`job ${id}: stale version`);
    }
    for (const { digest, result } of cached) this.#cache.set(digest, { at, body: stringify(result) });
    this.#usage.push(...usage);
    return jobs.map(({ id, placement, events, standing }) => {
      if (!this.jobs.has(id)) this.jobs.set(id, { id, ...placement, entries: [] });
      const job = this.jobs.get(id);
      Object.assign(job, standing);
      if (events.length === 0) return 0;
      job.entries.push(stringify(events));
      return job.entries.at(-1).length;
    });
  }

  eventsOf(id) {
    return this.jobs.get(id).entries.flatMap(read);
  }

  async load(id) {
    if (!this.jobs.has(id)) throw new Error(`job ${id} is not in the store`);
    const { entries, position, pipelineId } = this.jobs.get(id);
    return {
      id,
      version: entries.length,
      position,
      pipelineId,
      events: this.eventsOf(id),
      bytes: entries.join('').length,
    };
  }

  async cached(digest, storedAfter) {
    const entry = this.#cache.get(digest);
    return entry?.at > storedAfter ? read(entry.body) : undefined;
  }

  async spare() {
    return undefined;
  }

  async usage(service, now) {
    const current = this.#usage.filter((use) => use.service === service && use.expiresAt >= now);
    return current.sort((first, second) => first.at - second.at);
  }
}
