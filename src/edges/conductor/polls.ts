import type { Hub } from '../../hub/hub.js';
import { Records } from '../../store/records.js';
import { getMember } from '../../value/json.js';
import type { Start } from './run.js';

const bell = 'conductor.polls';
/** A domain counts as served for this long after a poll. */
const activeMs = 10_000;
const shareEveryMs = 3000;
const queuesMax = 10_000;

export type Poll = {
  queueName: string;
  domain?: string | undefined;
  workerId?: string | undefined;
  lastPollTime: number;
};

export function queueIn(domain: string | undefined, name: string): string {
  return domain ? `${domain}:${name}` : name;
}

/** When each queue was last polled, which decides among a task's domains. */
export class Polls {
  readonly #last = new Map<string, Poll & { tenant: string; sharedAt: number }>();
  readonly #shared: Records<Poll>;

  constructor(private readonly hub: Hub) {
    this.#shared = new Records(hub.database, 'conductor.poll');
    hub.bells.on(bell, () =>
      this.#catchUp().catch((err) => hub.log.warn({ err }, "other nodes' polls could not be read")),
    );
  }

  note(tenant: string, queueName: string, domain: string | undefined, workerId: string | undefined): void {
    const queue = queueIn(domain, queueName);
    const key = `${tenant}\n${queue}`;
    const poll = { queueName, domain, workerId, lastPollTime: Date.now() };
    const sharedAt = this.#last.get(key)?.sharedAt ?? 0;
    const shares = Boolean(domain) && this.hub.database.shared && poll.lastPollTime >= sharedAt + shareEveryMs;
    if (this.#last.size >= queuesMax) this.#last.clear();
    this.#last.set(key, { ...poll, tenant, sharedAt: shares ? poll.lastPollTime : sharedAt });
    if (!shares) return;
    this.#shared.put(tenant, queue, poll).then(
      () => this.hub.database.ring(bell),
      (err) => this.hub.log.warn({ err }, 'a poll could not be told to other nodes'),
    );
  }

  /** A worker that is handed one task after another does not poll, and serves its queue all the same. */
  touch(tenant: string, queue: string): void {
    const last = this.#last.get(`${tenant}\n${queue}`);
    if (last) this.note(tenant, last.queueName, last.domain, last.workerId);
  }

  list(tenant: string): Poll[] {
    return [...this.#last.values()].flatMap(({ tenant: own, sharedAt: _at, ...poll }) =>
      own === tenant ? [poll] : [],
    );
  }

  /** The first listed domain that is being polled, or else the last one. */
  queueOf(tenant: string, name: string, taskToDomain: Start['taskToDomain']): string {
    const listed = taskToDomain && (getMember(taskToDomain, name) ?? taskToDomain['*']);
    if (typeof listed !== 'string') return name;
    const domains = listed.split(',').map((domain) => domain.trim());
    const polledAt = (domain: string) => this.#last.get(`${tenant}\n${domain}:${name}`)?.lastPollTime ?? 0;
    const domain = domains.find((each) => polledAt(each) > Date.now() - activeMs) ?? domains.at(-1);
    return queueIn(domain?.toUpperCase() === 'NO_DOMAIN' ? undefined : domain, name);
  }

  async #catchUp(): Promise<void> {
    for (const { tenant, name, body } of await this.#shared.list()) {
      const key = `${tenant}\n${name}`;
      if ((this.#last.get(key)?.lastPollTime ?? 0) < body.lastPollTime)
        this.#last.set(key, { ...body, tenant, sharedAt: body.lastPollTime });
    }
  }
}
