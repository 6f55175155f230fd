import type { Brokers } from '../brokers/brokers.js';
import type { RunnablePlan } from '../engine/action.js';
import type { Endpoint } from '../http/endpoint.js';
import type { Access } from '../steps/access.js';
import type { StepKind } from '../steps/kind.js';
import type { JsonObject } from '../value/json.js';
import type { Limits } from '../value/limits.js';
import type { Path } from '../value/path.js';
import type { Directory } from './directory.js';
import type { Expressions } from './expressions.js';
import type { Removal } from './pruning.js';
import type { Source } from './source.js';

/** One pipeline file while it is being compiled. */
export interface Unit {
  source: Source;
  name: string;
  stepPrefix: string;
  limits: Limits;
  access: Access;
  outageMs: number;
  expressions: Expressions;
  kinds: ReadonlyMap<string, StepKind>;
  endpoints: ReadonlyMap<string, Endpoint>;
  directory: Directory;
  /** Whatever decides the results, and so tells one batch from another. */
  identity: unknown[];
  /** For each step that writes a record: how to tell from the input which one. */
  keys: ((document: JsonObject) => string | undefined)[];
  callbackUrl: ((seed: string) => string) | undefined;
  removals: Removal[];
  tenant: string | undefined;
  brokers: (() => Brokers | Promise<Brokers>) | undefined;
  loadExport(reference: string, at: Path): Promise<{ value: unknown; digest: string } | undefined>;
  loadPipeline(reference: string, at: Path): Promise<RunnablePlan | undefined>;
}
