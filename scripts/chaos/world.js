import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { seededRandom } from '../../bench/workload/random.js';
import { startServer, stopAtExit } from '../services/servers.js';

const stuckMs = 120_000;

/** What the parts of the pipeline and the faults share. */
export class World {
  /** Real servers by name, each started for this run alone. */
  servers = {};
  nodes = [];
  /** The nodes' config, to which parts may add until the nodes start. */
  config = {};
  /** All that broke a promise. */
  wrongs = [];
  /** How many calls or messages came again. */
  repeated = 0;
  /** A node has just thawed, so what it had begun to send may still arrive. */
  thawing = false;
  over = false;
  #pool;

  constructor(seed) {
    this.random = seededRandom(seed);
  }

  pick(list) {
    return list[Math.floor(this.random() * list.length)];
  }

  async server(name) {
    this.servers[name] ??= await startServer(name, { onSpawn: stopAtExit });
    return this.servers[name];
  }

  /** Looks into the store, past the nodes. */
  async query(text, values = []) {
    this.#pool ??= new pg.Pool({ connectionString: this.servers.postgres.url, options: '-c search_path=millrace' })
      .on('error', () => {})
      .on('connect', (client) => client.on('error', () => {}));
    return (await this.#pool.query(text, values)).rows;
  }

  /** Calls any node, and others until one answers, as a client behind a load balancer would. */
  async call(method, path, body = undefined, headers = {}) {
    for (;;) {
      try {
        const nodes = this.nodes.filter(({ frozen }) => !frozen);
        return await this.pick(nodes).call(method, path, body, { headers, timeoutMs: 20_000 });
      } catch (error) {
        if (error.status !== undefined && error.status !== 503 && error.status !== 429) throw error;
        await sleep(50);
      }
    }
  }

  /** Waits for `holds`. Throws after too long, which starts afresh whenever `progress` gives something new. */
  async until(what, holds, progress = () => 0) {
    let [last, since] = [progress(), performance.now()];
    while (!(await holds())) {
      if (progress() !== last) [last, since] = [progress(), performance.now()];
      if (performance.now() - since > stuckMs) throw new Error(`stuck while waiting for ${what}`);
      await sleep(100);
    }
  }
}
