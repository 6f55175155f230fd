import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';

/** The tests' S3 server takes any. */
export const credentials = { accessKeyId: 'tests', secretAccessKey: 'any-will-do' };

/** The name of an empty bucket that lasts until the running test ends. */
export async function createBucket(endpoint) {
  const name = `test-${randomUUID()}`;
  const made = await fetch(`${endpoint}/${name}`, { method: 'PUT' });
  if (!made.ok) throw new Error(`no bucket could be made: ${await made.text()}`);
  onTestFinished(() => fetch(`${endpoint}/${name}`, { method: 'DELETE' }).then((reply) => reply.text()));
  return name;
}
