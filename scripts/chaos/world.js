import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { seededRandom } from '../../bench/workload/random.js';
import { startServer, stopAtExit } from '../services/servers.js';

/** What the parts of the pipeline and the faults share. */
export class World {
  /** Real servers by name, each started for this run alone. */
  servers = {};
  /** The HTTP servers that the nodes call, by name. */
  listeners = {};
  nodes = [];
  /** The nodes' config, to which parts may add until the nodes start. */
  config = {};
  /** Given to each service that a part calls. */
  serviceSettings = {};
  /** All that broke a promise. */
  wrongs = [];
  /** How many calls or messages came again. */
  repeated = 0;
  /** A node has just thawed, so what it had begun to send may still arrive. */
  thawing = false;
  /** Workers claim tasks and never report on them. */
  workersSilent = false;
  over = false;
  /** How long a call may take before another node is asked, and how long a wait before it is a fault. */
  callMs = 20_000;
  stuckMs = 120_000;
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
  call(method, path, body = undefined, headers = {}) {
    return this.onAnyNode((node) => node.call(method, path, body, { headers, timeoutMs: this.callMs }));
  }

  /** As `call`, for any request. An error with a `status` is the node's answer. */
  async onAnyNode(ask) {
    for (;;) {
      try {
        return await ask(this.pick(this.nodes.filter(({ frozen }) => !frozen)));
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
      if (performance.now() - since > this.stuckMs) throw new Error(`stuck while waiting for ${what}`);
      await sleep(100);
    }
  }
}
