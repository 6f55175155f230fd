// A job's key has the form of a UUID: a random part for each start of an engine, then the job's number in the store.

const nonceLength = 21;

export function nonceFrom(uuid: string): string {
  return uuid.slice(0, nonceLength);
}

export function jobKey(nonce: string, id: number): string {
  const digits = id.toString(16).padStart(14, '0');
  return `${nonce}${digits.slice(0, 2)}-${digits.slice(2)}`;
}

/** Only the whole key proves that a job is the one meant. */
export function idOfKey(key: string): number | undefined {
  if (!/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(key)) return undefined;
  const id = Number.parseInt(key.slice(nonceLength).replace('-', ''), 16);
  return Number.isSafeInteger(id) ? id : undefined;
}

/** A task's id in the world. */
export function taskKey(job: string, task: string | number): string {
  return `${job}.${task}`;
}

export function splitTaskKey(key: string): { job: string; task: number } | undefined {
  const [, job, task] = /^([\da-f-]{36})\.([1-9]\d{0,14})$/.exec(key) ?? [];
  return job === undefined ? undefined : { job, task: Number(task) };
}
