/** One client's calls. Each is repeated until some node answers, so each must be safe to repeat. */
export class Visit {
  constructor(world, n) {
    this.world = world;
    this.n = n;
    this.headers = { 'idempotency-key': `${n}` };
  }

  async submit(pipeline, document) {
    const path = `/v1/pipelines/${pipeline}/jobs?tasks=0&externalId=${this.n}&label=n:${this.n}`;
    return (await this.world.call('POST', path, document, this.headers)).id;
  }

  /** A conflict is what a repeat gets, or an order that came too late. The job's end shows whether it was right. */
  async order(id, order, body = {}) {
    await this.world.call('POST', `/v1/jobs/${id}/${order}`, body, this.headers).catch((error) => {
      if (error.status !== 409) throw error;
    });
  }

  async ended(id) {
    let job;
    await this.world.until(`job ${id} to end`, async () => {
      job = await this.world.call('GET', `/v1/jobs/${id}?wait=10s`);
      // A pause that was sent twice may have arrived after its resume.
      if (job.status === 'paused') await this.order(id, 'resume');
      return job.endedAt;
    });
    this.world.ends.set(id, job.status);
    return job;
  }

  /** For bodies and replies that are not JSON. Gives bytes. */
  send = (method, path, body = undefined, headers = {}) =>
    this.world.onAnyNode(async ({ url }) => {
      const reply = await fetch(url + path, { method, body, headers, signal: AbortSignal.timeout(this.world.callMs) });
      const bytes = Buffer.from(await reply.arrayBuffer());
      if (reply.ok) return bytes;
      throw Object.assign(new Error(`${method} ${path}: ${reply.status} ${bytes}`), { status: reply.status });
    });

  /** Always on the first node, which is the one that is measured. */
  async hangUp(method, path, { afterMs, ...request }) {
    const signal = AbortSignal.timeout(Math.ceil(afterMs));
    const reply = await fetch(this.world.nodes[0].url + path, { method, signal, duplex: 'half', ...request }).catch(
      () => {},
    );
    const text = await reply?.text().catch(() => {});
    if (reply && !reply.ok && reply.status !== 503) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
  }
}
