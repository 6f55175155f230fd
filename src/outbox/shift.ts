import type { Settlement, StoredMessage } from '../store/outbox/queue.js';
import { storable } from '../store/sql.js';
import { formatDuration } from '../value/duration.js';
import { messageOf } from '../value/fault.js';
import { Health, retryDelay } from './health.js';
import { type Lane, Lanes } from './lanes.js';
import { deliveryDefaults, type OutboxLogger, type Receipt, type Subscription } from './subscription.js';

/** One unbroken spell of sending for a subscription. It may be dropped at any time: the store has every message. */
export class Shift {
  readonly lanes = new Lanes();
  readonly health = new Health(Date.now());
  /** The way to abort each attempt in flight. */
  readonly #flights = new Set<{ abort(): void }>();
  #leasedUntil = 0;
  #abandoned = false;
  #onQuiet: (() => void) | undefined;

  constructor(
    private readonly subscription: Subscription,
    private readonly log: OutboxLogger,
    private readonly onSettled: () => void,
  ) {}

  /** @param time By `performance.now()`. */
  sendUntil(time: number): void {
    this.#leasedUntil = time;
    this.#pump();
  }

  async finish(graceMs: number): Promise<void> {
    this.#leasedUntil = 0;
    if (this.#flights.size === 0) return;
    await new Promise<void>((resolve) => {
      this.#onQuiet = resolve;
      setTimeout(resolve, graceMs).unref();
    });
    this.abandon();
  }

  abandon(): void {
    this.#abandoned = true;
    for (const flight of this.#flights) flight.abort();
  }

  #pump(): void {
    const { lanes, health } = this;
    const { concurrency = deliveryDefaults.concurrency } = this.subscription;
    if (performance.now() >= this.#leasedUntil) return;
    const now = Date.now();
    while (this.#flights.size < concurrency && lanes.hasIdle && health.admits(now)) {
      if (health.down) health.probed(now);
      void this.#attempt(lanes.take(health.down) as Lane, now);
    }
  }

  async #attempt(lane: Lane, sentAt: number): Promise<void> {
    const { destination, timeoutMs = deliveryDefaults.timeoutMs } = this.subscription;
    const message = lane[0] as StoredMessage;
    const flight = { abort() {} };
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      flight.abort();
    }, timeoutMs);
    const onAbort = (listener: () => void) => {
      flight.abort = listener;
    };
    this.#flights.add(flight);
    let receipt: Receipt;
    try {
      receipt = await destination.send(message, { onAbort });
    } catch (error) {
      receipt = { failure: { kind: 'rejected', message: messageOf(error) } };
    }
    clearTimeout(timer);
    this.#flights.delete(flight);
    if (this.#abandoned) return;
    if (late && receipt.failure) receipt.failure.message = `no answer in ${formatDuration(timeoutMs)}`;
    this.#judge(message, receipt, sentAt, lane);
    this.onSettled();
    this.#pump();
    if (this.#flights.size === 0) this.#onQuiet?.();
  }

  #judge(message: StoredMessage, receipt: Receipt, sentAt: number, lane: Lane): void {
    const { health, log } = this;
    const { id: subscription, retryForMs = deliveryDefaults.retryForMs } = this.subscription;
    const now = Date.now();
    const wasDown = health.down;
    const settlement = settlementOf(message, receipt, now, retryForMs);
    const { state, error, failingSince } = settlement;
    this.lanes.settle(lane, settlement);
    if (receipt.failure) health.failed(receipt.failure, failingSince as number, now);
    else health.delivered(sentAt, now);
    if (state === 'dead') log.warn({ subscription, id: message.messageId, error }, 'an event is a dead letter');
    if (health.down && !wasDown) log.warn({ subscription, error }, 'a receiver is down; its events are kept');
    if (wasDown && !health.down) log.info({ subscription }, 'a receiver is back');
  }
}

function settlementOf(message: StoredMessage, { status, failure }: Receipt, now: number, retryForMs: number) {
  const settlement: Settlement = {
    id: message.id,
    state: 'delivered',
    attempts: message.attempts + 1,
    triedAt: now,
    failingSince: null,
    dueAt: null,
    replyStatus: status ?? null,
    error: null,
  };
  if (!failure) return settlement;
  const failingSince = message.failingSince ?? now;
  const failed = { ...settlement, failingSince, error: storable(failure.message) };
  if (now - failingSince >= retryForMs) return { ...failed, state: 'dead' as const };
  if (failure.kind === 'unreachable') return { ...failed, state: 'ready' as const };
  const delayMs = Math.max(retryDelay(now - failingSince), failure.afterMs ?? 0);
  return { ...failed, state: 'waiting' as const, dueAt: Math.ceil(Math.min(now + delayMs, failingSince + retryForMs)) };
}
