import { withScratch } from '../harness/scratch.js';
import { withServer } from '../harness/servers.js';
import { withStores } from '../harness/stores.js';
import { difference } from '../harness/usage.js';
import { expectEqual } from '../harness/verify.js';
import { withStub } from '../stub/control.js';
import { writeInput } from '../workload/input.js';
import { imaginedIo } from './io.js';
import { rows } from './rows.js';
import { runBare, runOurs } from './sides.js';

/**
 * Lends `use` the stores' labels and `measure(row, count, size)`, which gives what was spent with nothing stored and
 * then on each store. Every output is checked.
 */
export function withBench(storeNames, use) {
  return withStores(storeNames, (stores) =>
    withStub({}, async (sharedStub) => {
      const onStores = stores.map(
        (store) => (trial, folder) => store.use((database) => runOurs(trial, folder, database)),
      );
      const sides = [runBare, ...onStores];
      const measure = (row, count, size) =>
        withNeeds(row, sharedStub, (needs) => runSides(sides, { row, ...needs }, count, size));

      // A row is short, so the command's start-up would be much of it.
      const first = await measure(rows['in-jsonl'], 1);
      const second = await measure(rows['in-jsonl'], 1);
      const startUps = first.map((spent, side) => (spent.seconds < second[side].seconds ? spent : second[side]));
      return use(
        stores.map(({ label }) => label),
        async (row, count, size) =>
          (await measure(row, count, size)).map((spent, side) =>
            side === 0 || row.drive || row.program ? spent : difference(spent, startUps[side]),
          ),
      );
    }),
  );
}

function withNeeds(row, stub, use) {
  if (row.service) return withStub(row.service, (own) => use({ stub: own }));
  return row.needsRabbitMq ? withServer('rabbitmq', (amqpUrl) => use({ stub, amqpUrl })) : use({ stub });
}

function runSides(sides, setting, count, size) {
  const { row, stub } = setting;
  const documents = Array.from({ length: count }, (_, id) => row.document(id, size));
  return withScratch(async (inputFolder) => {
    const input = row.drive
      ? undefined
      : await writeInput(inputFolder, count, { format: row.from, document: (id) => documents[id] });
    const results = [];
    for (const side of sides) {
      const callsBefore = await stub.calls();
      const { spent, outputs } = await withScratch((folder) => side({ ...setting, documents, input }, folder));
      await verify(row, documents, outputs, (await stub.calls()) - callsBefore);
      results.push(spent);
    }
    return results;
  });
}

async function verify(row, documents, outputs, calls) {
  const io = imaginedIo();
  let at = 0;
  for (const document of documents) {
    const result = await (row.expected ? row.expected(document, outputs[at] ?? {}) : row.work(document, io));
    for (const expected of row.splits ? result : [result]) expectEqual(`output ${at}`, outputs[at++], expected);
  }
  expectEqual('number of outputs', outputs.length, at);
  if (!row.callsEachMax) expectEqual('number of calls', calls, io.posts);
  else if (calls > Math.ceil(documents.length * row.callsEachMax)) throw new Error(`${calls} calls are too many`);
}
