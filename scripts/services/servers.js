import { spawn, spawnSync } from 'node:child_process';
import { chmodSync, closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { handOver, serverAccount, withinReach } from './account.js';
import * as opensearch from './opensearch.js';

/**
 * A server's module exports:
 * - `install()`, which gives the installation's folder;
 * - `configure(prefix, folder)`, which writes its settings and gives `{command, args, env}`. The process's command line
 *   must name `folder`, as that tells it from a later process with the same id;
 * - `address(folder)`, which gives its URL once it is ready, and until then nothing or an error.
 */
const modules = { opensearch };
const startMsMax = 180_000;

export const serverNames = Object.keys(modules);

export const addressVariable = (name) => `MILLRACE_${name.toUpperCase()}_URL`;

export const installServer = (name) => modules[name].install();

/** Starts an empty server that outlives this process. `onSpawn` gets what `stopServer` needs before the long wait. */
export async function startServer(name, { onSpawn = (_server) => {} } = {}) {
  const { install, configure, address } = modules[name];
  const installed = install();
  const account = serverAccount();
  const scratch = mkdtempSync(join(tmpdir(), `millrace-${name}-`));
  const server = { scratch, pid: undefined };
  try {
    chmodSync(scratch, 0o755);
    const folder = join(scratch, 'server');
    mkdirSync(folder, { mode: 0o700 });
    const { command, args, env } = await configure(withinReach(installed, join(scratch, 'prefix'), account), folder);
    handOver(folder, account);

    const logFile = join(scratch, 'output.log');
    const log = openSync(logFile, 'w');
    const child = spawn(command, args, {
      ...account,
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, ...env },
      detached: true,
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    child.unref();
    let ending;
    child.on('error', (error) => {
      ending = error.message;
    });
    child.on('exit', (status, signal) => {
      ending = `it ended with ${signal ?? `status ${status}`}`;
    });
    server.pid = child.pid;
    onSpawn(server);

    for (const deadline = Date.now() + startMsMax; !ending && Date.now() < deadline; await sleep(200)) {
      const url = await address(folder).catch(() => undefined);
      if (url) return { ...server, url };
    }
    const output = readFileSync(logFile, 'utf8').slice(-4000);
    throw new Error(`${name} did not start: ${ending ?? 'it was not ready in time'}.\n${output}`);
  } catch (error) {
    await stopServer(server);
    throw error;
  }
}

/** Its data is thrown away, so there is nothing to shut down gently. */
export async function stopServer(server) {
  killServer(server);
  while (isRunning(server)) await sleep(50);
  rmSync(server.scratch, { recursive: true, force: true, maxRetries: 5 });
}

/** Ends the server when this process does, even if that is interrupted. For `onSpawn`. */
export function stopAtExit(server) {
  process.on('exit', () => {
    killServer(server);
    rmSync(server.scratch, { recursive: true, force: true, maxRetries: 5 });
  });
}

function killServer(server) {
  if (isRunning(server)) process.kill(-server.pid, 'SIGKILL');
}

function isRunning({ pid, scratch }) {
  if (pid === undefined) return false;
  const { stdout, error } = spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' });
  if (error) throw new Error(`Stopping a server needs ps (${error.message}).`);
  return stdout.includes(scratch);
}
