import { availableParallelism } from 'node:os';
import { type Job, Lane } from './lane.js';
import type { Outcome, Request } from './protocol.js';

export const lanesMax = Math.min(4, Math.max(2, availableParallelism()));
/** Sending ahead keeps a thread at work while the main thread is too busy to read its replies. */
const jobsPerLaneMax = 8;

/** The threads serve the whole process, and keep nothing from one job to the next. */
const lanes = new Set<Lane>();
/** In order of arrival. */
const waiting = new Set<Job>();

/** @param request Called only once a thread has room, so that waiting jobs hold no copy of their input. */
export function runPooled(request: () => Request, signal: AbortSignal | undefined): Promise<Outcome> {
  signal?.throwIfAborted();
  const abort = () => {
    job.reject(signal?.reason);
    waiting.delete(job);
    for (const lane of [...lanes]) lane.abandon(job);
  };
  let job: Job;
  const outcome = new Promise<Outcome>((resolve, reject) => {
    job = { request, resolve, reject, timeMs: 0, abandoned: false };
    waiting.add(job);
  });
  signal?.addEventListener('abort', abort);
  dispatch();
  return signal ? outcome.finally(() => signal.removeEventListener('abort', abort)) : outcome;
}

function dispatch(): void {
  for (const job of waiting) {
    try {
      const lane = chooseLane();
      if (!lane) return;
      lane.add(job);
    } catch (error) {
      job.reject(error);
    }
    waiting.delete(job);
  }
}

function chooseLane(): Lane | undefined {
  let idlest: Lane | undefined;
  for (const lane of lanes) if (!idlest || lane.load < idlest.load) idlest = lane;
  if (idlest?.load !== 0 && lanes.size < lanesMax) return openLane();
  return idlest && idlest.load < jobsPerLaneMax ? idlest : undefined;
}

function openLane(): Lane {
  const lane: Lane = new Lane(dispatch, (unstarted) => {
    lanes.delete(lane);
    const later = [...waiting];
    waiting.clear();
    for (const job of [...unstarted, ...later]) waiting.add(job);
    dispatch();
  });
  lanes.add(lane);
  return lane;
}
