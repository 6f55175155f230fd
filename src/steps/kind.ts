import type * as z from 'zod';
import type { Brokers } from '../brokers/brokers.js';
import type { BrokerName } from '../brokers/message.js';
import type { ReplyRoute } from '../brokers/protocol.js';
import type { Awaiting, Evaluate } from '../core/plan.js';
import type { Action } from '../engine/action.js';
import type { Read } from '../expression/reads.js';
import type { Piece, Template } from '../expression/template.js';
import type { Endpoint } from '../http/endpoint.js';
import type { Service } from '../services/service.js';
import type { Json } from '../value/json.js';
import type { Limits } from '../value/limits.js';
import type { Path } from '../value/path.js';
import type { ScopeName } from '../value/scope.js';
import type { Access } from './access.js';

/** What a kind is given to build a step. Every `at` is a path within the step's settings, for reporting mistakes. */
export interface StepContext {
  readonly id: string;
  readonly limits: Limits;
  readonly access: Access;
  /** The step's own `timeout`. */
  readonly timeoutMs: number | undefined;
  /** The names that its expressions may read. */
  readonly names: ReadonlySet<ScopeName>;
  /** What it works on unless it says otherwise: the items of a batched call, a forEach's item, or the document. */
  readonly subject: 'batch' | 'item' | 'doc';
  /** Compiles a value with `${...}` in it. An undefined value anywhere in it fails the document, naming the path. */
  template(value: Json, at: Path, alsoNames?: ScopeName[]): Template;
  /** The same, as literal text and expressions, for a caller that encodes each value itself. */
  pieces(text: string, at: Path, alsoNames?: ScopeName[]): Piece[];
  condition(value: string | boolean, at: Path, alsoNames?: ScopeName[]): Evaluate<boolean>;
  /** Checks what code that the kind compiled itself reads. */
  checkReads(reads: readonly Read[], at: Path): void;
  /** All that the step's expressions read of the job, as text. */
  readonly valuesRead: Evaluate<string>;
  /** A service of the pipeline, by name. */
  service(name: string, at: Path): Endpoint;
  /** The same, for a step that needs it to have an address. */
  reachableService(name: string, at: Path): Endpoint;
  /** The service that stands behind a bare origin, or behind addresses that only a document knows. */
  serviceAt(origin: string | undefined): Endpoint;
  /** On a server: where the service can answer the call whose scope has this seed. It is a credential. */
  readonly callbackUrl: ((seed: string) => string) | undefined;
  /** On a server: whose pipeline it is. */
  readonly tenant: string | undefined;
  /** It is a mistake if this broker is not configured. A pipeline that is only checked has no brokers. */
  brokers(broker: BrokerName): Promise<{ brokers: Brokers | undefined; outageMs: number }>;
  /** Loads `./module.js#export`. The digest changes with the module and the local files that it imports. */
  load(reference: string, at: Path): Promise<{ value: unknown; digest: string } | undefined>;
  mistake(at: Path, message: string): void;
}

export interface BuiltStep<Request = unknown> extends Action<Request> {
  /** Whose limits and policy apply. Without one, the step has a fixed number of calls at once. */
  endpoint?: Endpoint | undefined;
  /** In place of an endpoint's, for a service that is not reached by HTTP. */
  service?: Service | undefined;
  /** The queues and topics on which its results come, for a server to listen to. */
  replies?: ReplyRoute[] | undefined;
  /** It holds a handle while the service works, so the step's `timeout` is for the whole and not for each call. */
  polls?: boolean | undefined;
  /** Its result comes later, through a server's inbox. `send` then only hands the work over. */
  awaits?: Omit<Awaiting, 'direct'> | undefined;
  /** It keeps the step's `timeout` itself. */
  timesItself?: boolean | undefined;
}

/** A kind of step: the key that names it in a pipeline, the shape of its settings, and what it does. */
export interface StepKind<Settings = unknown, Request = unknown, Written = unknown> {
  name: string;
  schema: z.ZodType<Settings, Written>;
  build(settings: Settings, context: StepContext): BuiltStep<Request> | Promise<BuiltStep<Request>>;
}

/** Gives a kind its types. */
export function defineStep<Settings, Request, Written>(
  kind: StepKind<Settings, Request, Written>,
): StepKind<Settings, Request, Written> {
  return kind;
}
