import type { Remark } from '../core/commands/remark.js';
import type { Reply } from '../core/commands/reply.js';
import type { JobStatus, Labels, Particulars } from '../core/events.js';
import type { Rerun } from '../core/rewind.js';
import type { TaskRecord } from '../core/transition.js';
import type { Refusal } from '../core/turn.js';
import type { Json } from '../value/json.js';

/** All that can be said to a job from outside. It is plain JSON, as it may have to go to another node. */
export type Message =
  | Reply
  | Remark
  | { type: 'cancel'; reason?: string | undefined }
  | { type: 'pause' | 'unpause' }
  /** `pipelineId` names a version to go on with. */
  | { type: 'retry'; pipelineId?: number | undefined }
  | ({ type: 'rerun'; pipelineId?: number | undefined } & Rerun);

/** A task as it is handed to a worker. */
export interface Claim {
  job: string;
  pipelineId: number;
  task: TaskRecord;
  input: Json;
  about?: Json | undefined;
  /** The same across automatic retries. */
  idempotencyKey: string;
  leaseMs: number | undefined;
  labels: Labels | undefined;
  particulars: Pick<Particulars, 'priority' | 'externalId' | 'trace'>;
}

export type Answer =
  /** `queue`: that of the task which a result was for. */
  | { refusal?: undefined; status: JobStatus; claim?: Claim | undefined; queue?: string | undefined }
  /** `unknown`: there is no such job for these tenants. `unavailable`: its pipeline cannot run here. */
  | { refusal: { code: Refusal['code'] | 'unknown' | 'unavailable'; message: string }; status?: JobStatus | undefined };

export type Refused = Extract<Answer, { refusal: object }>['refusal'];
