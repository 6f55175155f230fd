import type { Job } from '../../core/job.js';
import { Fault } from '../../value/fault.js';
import type { JsonObject } from '../../value/json.js';
import { parse } from '../../value/parse.js';

// The human review that follows a job. It is kept in the labels `granularity` and `currentStatus`.

export const machineStatus = 'auto_translation_completed';
export const reviewStatuses = [
  'manual_editing_in_progress',
  'manual_reediting_in_progress',
  'manual_editing_completed',
  'reviewer_in_progress',
  'reviewer_completed',
  'parallel_document_uploaded',
] as const;

type Review = {
  currentStatus?: (typeof reviewStatuses)[number] | typeof machineStatus;
  manualEditingStartTime?: number;
  manualEditingEndTime?: number | undefined;
  manualEditingDuration?: number;
  manualEditingStatus?: string;
  reviewerInProgress?: boolean;
  reviewerCompleted?: boolean;
  reviewerStatus?: string | undefined;
  parallelDocumentUpload?: number;
  parallelDocumentUploadStatus?: string;
};

/** What each mark changes; nothing if it has been made. It throws a Fault where it comes out of turn. */
const marks: Record<string, (review: Review, now: number) => Review | undefined> = {
  manualEditingStartTime({ manualEditingStartTime: started, reviewerInProgress }, now) {
    const editing = { manualEditingStartTime: now, manualEditingStatus: 'IN PROGRESS' };
    if (started === undefined) return { ...editing, currentStatus: 'manual_editing_in_progress' };
    if (!reviewerInProgress) return undefined;
    const sentBack = { reviewerInProgress: false, reviewerStatus: undefined, manualEditingEndTime: undefined };
    return { ...editing, ...sentBack, currentStatus: 'manual_reediting_in_progress' };
  },
  manualEditingEndTime({ manualEditingStartTime: started, manualEditingEndTime, manualEditingDuration = 0 }, now) {
    if (manualEditingEndTime !== undefined) return undefined;
    if (started === undefined) throw outOfTurn('editing has not started');
    return {
      manualEditingEndTime: now,
      manualEditingDuration: manualEditingDuration + Math.floor((now - started) / 1000),
      manualEditingStatus: 'COMPLETED',
      currentStatus: 'manual_editing_completed',
    };
  },
  reviewerInProgress({ manualEditingStatus }) {
    if (manualEditingStatus !== 'COMPLETED') throw outOfTurn('a review starts when editing is complete');
    return { reviewerInProgress: true, reviewerStatus: 'In Progress', currentStatus: 'reviewer_in_progress' };
  },
  reviewerCompleted({ reviewerInProgress, reviewerCompleted }) {
    if (!reviewerInProgress && reviewerCompleted) return undefined;
    if (!reviewerInProgress) throw outOfTurn('the review has not started');
    const done = { reviewerInProgress: false, reviewerCompleted: true, reviewerStatus: 'Completed' };
    return { ...done, currentStatus: 'reviewer_completed' };
  },
  parallelDocumentUpload({ parallelDocumentUpload, manualEditingStartTime, manualEditingEndTime }, now) {
    if (parallelDocumentUpload !== undefined) return undefined;
    const isEditing = manualEditingStartTime !== undefined && manualEditingEndTime === undefined;
    return {
      ...(isEditing && { manualEditingStatus: 'COMPLETED', manualEditingEndTime: now }),
      ...{ parallelDocumentUpload: now, parallelDocumentUploadStatus: 'COMPLETED' },
      currentStatus: 'parallel_document_uploaded',
    };
  },
};

export const markNames = Object.keys(marks);

const outOfTurn = (why: string) => new Fault('granularity', why);

/** The review after these marks, or the same object if they change nothing. */
export function marked(review: Review, names: string[], now: number): Review {
  let after = review;
  for (const name of names) {
    const change = marks[name]?.(after, now);
    if (change) after = { ...after, ...change };
  }
  return after;
}

export const reviewOf = ({ labels }: Job) => parse(labels?.granularity ?? '{}') as Review;

/** @param purpose That of an ASYNC job's workflow. */
export function granularityOf(job: Job, purpose: string | undefined): JsonObject | undefined {
  if (job.labels?.granularity !== undefined) return reviewOf(job) as JsonObject;
  if (purpose === undefined || job.end?.status !== 'completed') return undefined;
  return purpose === 'translation' ? { currentStatus: machineStatus } : {};
}
