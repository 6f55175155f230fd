import { addressVariable, startServer, stopAtExit, stopServer } from '../../scripts/services/servers.js';
import { skipped } from './report.js';

/** Lends `measure` the address of a broker, the given one or a new one, and gives its figures. */
export async function withKafka(measure) {
  const given = process.env[addressVariable('kafka')];
  if (given) return measure(given);
  let server;
  try {
    server = await startServer('kafka', { onSpawn: stopAtExit });
  } catch (error) {
    return [skipped('Kafka', `${error.message.split('\n')[0]} Try this scenario alone.`)];
  }
  try {
    return await measure(server.url);
  } finally {
    await stopServer(server);
  }
}
