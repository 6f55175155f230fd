import type { ReplyRoute } from '../../brokers/protocol.js';
import { nodesOf } from '../../core/plan.js';
import type { Hub } from '../../hub/hub.js';
import type { Version } from '../../hub/pipelines.js';
import type { KafkaSource } from '../../pipeline/schema.js';
import type { BrokerAction } from '../../steps/broker/action.js';
import { countJobs } from '../../store/counts.js';
import { Records } from '../../store/records.js';
import { oneOf, sql } from '../../store/sql.js';

/** What one version of a pipeline listens to. */
interface Need {
  pipeline: string;
  replies: ReplyRoute[];
  source?: KafkaSource | undefined;
}

export interface Needed {
  replies: ReplyRoute[];
  sources: (KafkaSource & { tenant: string; pipeline: string })[];
}

/** What pipelines listen to. It is in the store, so every node knows it without compiling them. */
export class Needs {
  readonly #records: Records<Need>;

  constructor(private readonly hub: Hub) {
    this.#records = new Records(hub.database, 'broker.needs');
  }

  async note({ id, tenant, plan, pipeline, definition }: Version): Promise<void> {
    const replies = [...nodesOf(plan)].flatMap(
      ({ node }) => (node.kind === 'action' && (node.work.action as Partial<BrokerAction>).replies) || [],
    );
    const source = pipeline?.source?.kafka;
    if (source || replies.length > 0)
      await this.#records.add(tenant, `${id}`, { pipeline: definition.name, replies, source });
  }

  /** The sources of the newest versions, and the replies of those and of older ones that have open jobs. */
  async current(): Promise<Needed> {
    const { pipelines, database } = this.hub;
    const needed: Needed = { replies: [], sources: [] };
    const newest = new Map<string, number | undefined>();
    const older = new Map<number, ReplyRoute[]>();
    for (const { tenant, name: id, body } of await this.#records.list()) {
      const { pipeline, replies, source } = body;
      const key = JSON.stringify([tenant, pipeline]);
      if (!newest.has(key)) newest.set(key, await pipelines.definitions.idOf(tenant, pipeline));
      if (newest.get(key) !== Number(id)) older.set(Number(id), replies);
      else {
        needed.replies.push(...replies);
        if (source) needed.sources.push({ ...source, tenant, pipeline });
      }
    }
    const known = new Set(needed.replies.map((route) => JSON.stringify(route)));
    for (const [id, replies] of older) if (replies.every((route) => known.has(JSON.stringify(route)))) older.delete(id);
    if (older.size === 0) return needed;
    const open = await countJobs(
      database,
      sql`pipeline_id ${oneOf([...older.keys()])} AND status IN ('running', 'paused')`,
    );
    needed.replies.push(...open.flatMap(({ pipelineId }) => older.get(pipelineId) ?? []));
    return needed;
  }
}
