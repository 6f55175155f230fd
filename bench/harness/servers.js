import { addressVariable, startServer, stopAtExit, stopServer } from '../../scripts/services/servers.js';
import { skipped } from './report.js';

/** Lends `use` the address of a server, the given one or a new one. */
export async function withServer(name, use, whenMissing = (error) => Promise.reject(error)) {
  const given = process.env[addressVariable(name)];
  if (given) return use(given);
  let server;
  try {
    server = await startServer(name, { onSpawn: stopAtExit });
  } catch (error) {
    return whenMissing(error);
  }
  try {
    return await use(server.url);
  } finally {
    await stopServer(server);
  }
}

/** As `withServer`, for a scenario that is skipped if its server cannot be had. */
export const figuresWith = (name, measure) =>
  withServer(name, measure, (error) => [skipped(name, `${error.message.split('\n')[0]} Try this scenario alone.`)]);
