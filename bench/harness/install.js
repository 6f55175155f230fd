import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installJavaScriptSdk } from '../../scripts/sdks.js';

const benchFolder = fileURLToPath(new URL('..', import.meta.url));
const redisFolder = join(benchFolder, '.redis');
const installTimeoutMs = 600_000;

/** Installs what it can. Whatever stays missing is reported by the scenario that wanted it. */
export function installPeers({ scenarios, runners }) {
  if (scenarios.includes('conductor')) installJavaScriptSdk();
  const pinned = Object.entries(readManifest(benchFolder).dependencies);
  if (pinned.some(([name, version]) => installedVersion(name) !== version)) {
    // The peers ship prebuilt binaries, so no install script is needed.
    install("the peers' packages", 'npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund']);
  }
  if (
    ['reference', 'pull', 'postgres'].some((name) => scenarios.includes(name)) &&
    runners.includes('bullmq') &&
    !findRedis()
  ) {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    install('Redis', 'micromamba', ['create', '--yes', '--quiet', '--prefix', redisFolder, ...channel, 'redis-server']);
  }
}

export function installedVersion(name) {
  return readManifest(join(benchFolder, 'node_modules', name))?.version;
}

export function findRedis() {
  const candidates = ['redis-server', join(redisFolder, 'bin', 'redis-server')];
  return candidates.find((command) => spawnSync(command, ['--version']).status === 0);
}

export function findRestate() {
  const name = `@restatedev/restate-server-${process.platform}-${process.arch}`;
  const binary = join(benchFolder, 'node_modules', name, 'bin', 'restate-server');
  return existsSync(binary) ? binary : undefined;
}

function readManifest(folder) {
  const file = join(folder, 'package.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

function install(what, command, args) {
  console.error(`Installing ${what} with ${command}...`);
  const { status, error } = spawnSync(command, args, {
    cwd: benchFolder,
    stdio: ['ignore', 'ignore', 'inherit'],
    timeout: installTimeoutMs,
  });
  if (status !== 0) console.error(`Could not install ${what}: ${error?.message ?? `${command} failed`}`);
}
