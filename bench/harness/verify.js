import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { inspect, isDeepStrictEqual } from 'node:util';

export async function* readJsonLines(file) {
  for await (const line of createInterface({ input: createReadStream(file, { highWaterMark: 1 << 20 }) })) {
    yield JSON.parse(line);
  }
}

export function expectEqual(what, actual, expected) {
  if (isDeepStrictEqual(actual, expected)) return;
  const show = (value) => inspect(value, { depth: 3, maxArrayLength: 4, maxStringLength: 60 });
  throw new Error(`Wrong ${what}.\nExpected: ${show(expected)}\nFound: ${show(actual)}`);
}

/** Requires exactly `count` documents in input order, each equal to `expected(id, found)`. */
export async function verifyOutput(file, count, expected, read = readJsonLines) {
  let id = 0;
  for await (const found of read(file)) {
    expectEqual(`document ${id}`, found, expected(id, found));
    id++;
  }
  expectEqual('number of documents', id, count);
}

/** Like `verifyOutput`, but documents may be absent. Returns how many are. */
export async function verifyAndCountMissing(file, count, expected) {
  let present = 0;
  let previousId = -1;
  for await (const found of readJsonLines(file)) {
    if (!(found.id > previousId && found.id < count)) throw new Error(`Document ${found.id} follows ${previousId}`);
    expectEqual(`document ${found.id}`, found, expected(found.id));
    previousId = found.id;
    present++;
  }
  return count - present;
}
