// Doubles numbers with Conductor's JavaScript SDK, which reads its server and key from the environment.
import { orkesConductorClient, TaskManager } from '@io-orkes/conductor-javascript';

const [taskDefName, concurrency = '2'] = process.argv.slice(2);

async function execute({ inputData: { n } }) {
  if (n < 0) throw new Error('negative');
  return { status: 'COMPLETED', outputData: { n: n * 2 } };
}

const options = { concurrency: Number(concurrency) };
const logger = { debug() {}, info() {}, error: console.error };
new TaskManager(await orkesConductorClient(), [{ taskDefName, execute }], { options, logger }).startPolling();
