import type { Sighting } from '../engine/observer.js';
import type { Abortable } from '../http/exchange.js';

export interface Message {
  /** The same in every delivery. It begins with its job's key. */
  messageId: string;
  type: string;
  body: string;
}

/** The messages that a transition gives rise to. It is asked while the job is being decided, so it cannot wait. */
export type Format = (sighting: Sighting) => readonly Pick<Message, 'type' | 'body'>[] | undefined;

export interface Receipt {
  /** What the destination answered, where its protocol has such a number. */
  status?: number | undefined;
  failure?: {
    /**
     * `unreachable`: the destination never saw the message, which therefore is not to blame.
     * `busy`: it could not take it, and should be spared if that goes on. `rejected`: any other refusal.
     */
    kind: 'unreachable' | 'busy' | 'rejected';
    message: string;
    /** How long it asks to be left alone. */
    afterMs?: number | undefined;
  };
}

export interface Destination {
  /** For people. It holds no secret. */
  readonly label: string;
  /** One attempt. The outbox times it, and it must end soon after it is aborted. */
  send(message: Message, call: Abortable): Promise<Receipt>;
}

export interface Subscription {
  /** Its messages are stored under this, so it must be the same after a restart and on every node. */
  id: string;
  /** Whose jobs it hears of; everyone's if absent. */
  tenant: string | undefined;
  /** By name; all if absent. */
  pipelines?: readonly string[] | undefined;
  /** Which programs, where names do not tell. */
  covers?: ((program: Sighting['program']) => boolean) | undefined;
  format: Format;
  destination: Destination;
  /** How many jobs' messages may be in flight at once. */
  concurrency?: number | undefined;
  timeoutMs?: number | undefined;
  /** A message that has failed for this long is a dead letter. */
  retryForMs?: number | undefined;
  /** What the API shows of it besides. */
  shown: { events: readonly string[]; children?: boolean | undefined; createdAt?: number | undefined };
  /** What its messages are signed with. */
  secret?: string | undefined;
}

export const deliveryDefaults = { concurrency: 64, timeoutMs: 15_000, retryForMs: 3 * 86_400_000 };

export interface OutboxLogger {
  info(details: object, message: string): void;
  warn(details: object, message: string): void;
  error(details: object, message: string): void;
}

export function jobKeyOf(messageId: string): string {
  return messageId.split('_', 1)[0] as string;
}
