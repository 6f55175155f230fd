import { execFile, spawn, spawnSync } from 'node:child_process';
import { chmodSync, closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { copyInstallation, handOver, isWithinReach, serverAccount } from './account.js';
import * as kafka from './kafka.js';
import * as opensearch from './opensearch.js';
import * as postgres from './postgres.js';
import * as rabbitmq from './rabbitmq.js';
import * as s3 from './s3.js';

/**
 * A server's module exports:
 * - `install()`, which gives the installation's folder, and `copy(prefix, to)` if a plain copy of that would not run;
 * - `configure(prefix, folder, own)`, which writes its settings and gives its `url` and the command to `run`. That must
 *   name `folder`, which tells the process from a later one with the same id. It may also give `env`, a command to `prepare`
 *   the folder, a `killSignal`, `details` for tests, and the `litter` that the server leaves outside its folder;
 * - `isReady(server, output)`, which until then gives false or an error.
 */
const modules = { postgres, kafka, rabbitmq, opensearch, s3 };
const startMsMax = 180_000;

export const serverNames = Object.keys(modules);

export const addressVariable = (name) => `MILLRACE_${name.toUpperCase()}_URL`;

export const installServer = (name) => modules[name].install();

/**
 * Starts an empty server that outlives this process, and gives an object with its `url` and `details`. `onSpawn` gets
 * that object before the long wait. Other options are the server's `own`.
 */
export async function startServer(name, { onSpawn = (_server) => {}, ...own } = {}) {
  const installed = installServer(name);
  const account = serverAccount();
  const scratch = mkdtempSync(join(tmpdir(), `millrace-${name}-`));
  const server = { name, scratch, pid: undefined };
  try {
    chmodSync(scratch, 0o755);
    const folder = join(scratch, 'server');
    mkdirSync(folder, { mode: 0o700 });
    const prefix = isWithinReach(installed, account) ? installed : join(scratch, 'prefix');
    if (prefix !== installed) (modules[name].copy ?? copyInstallation)(installed, prefix);
    const { prepare, env, ...rest } = await modules[name].configure(prefix, folder, own);
    handOver(folder, account);
    const options = { ...account, cwd: folder, env: { PATH: process.env.PATH, HOME: folder, ...env } };
    Object.assign(server, rest, { options });
    if (prepare) await promisify(execFile)(prepare[0], prepare.slice(1), options);
    await launch(server, onSpawn);
    return server;
  } catch (error) {
    await stopServer(server);
    throw error;
  }
}

async function launch(server, onSpawn) {
  const logFile = join(server.scratch, 'output.log');
  const log = openSync(logFile, 'w');
  const [command, ...args] = server.run;
  const child = spawn(command, args, { ...server.options, detached: true, stdio: ['ignore', log, log] });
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
  onSpawn?.(server);

  const output = () => readFileSync(logFile, 'utf8');
  const isReady = async () => modules[server.name].isReady(server, output());
  for (const deadline = Date.now() + startMsMax; !ending && Date.now() < deadline; await sleep(200)) {
    if (await isReady().catch(() => false)) return;
  }
  throw new Error(`${server.name} did not start: ${ending ?? 'it was not ready in time'}.\n${output().slice(-4000)}`);
}

/** Crashes the server. Its data stays, for `restartServer`. */
export async function killServer(server) {
  signal(server);
  while (isRunning(server)) await sleep(50);
}

/** Crashes the server if it runs, and starts it again with the same data and ports. */
export async function restartServer(server) {
  await killServer(server);
  await launch(server);
}

/** Its data is thrown away, so there is nothing to shut down gently. */
export async function stopServer(server) {
  await killServer(server);
  discard(server);
}

/** Ends the server when this process does, even if that is interrupted. For `onSpawn`. */
export function stopAtExit(server) {
  process.on('exit', () => {
    signal(server);
    discard(server);
  });
}

function discard({ scratch, litter = [] }) {
  for (const path of [scratch, ...litter]) rmSync(path, { recursive: true, force: true, maxRetries: 5 });
}

function signal(server) {
  if (isRunning(server)) process.kill(-server.pid, server.killSignal ?? 'SIGKILL');
}

function isRunning({ pid, scratch }) {
  if (pid === undefined) return false;
  const { stdout, error } = spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' });
  if (error) throw new Error(`Stopping a server needs ps (${error.message}).`);
  return stdout.includes(scratch);
}
