// Servers refuse to run as root, so root runs them as `nobody`.
import { execFileSync, spawnSync } from 'node:child_process';
import { chownSync, cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const idOfNobody = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));

/** Options for `spawn`. */
export function serverAccount() {
  return process.getuid?.() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : {};
}

export function handOver(folder, { uid, gid }) {
  if (uid === undefined) return;
  for (const name of ['.', ...readdirSync(folder, { recursive: true })]) chownSync(join(folder, name), uid, gid);
}

/** Gives the installation, or a copy at `fallback` if it lies where the account cannot go, such as in root's home. */
export function withinReach(prefix, fallback, account) {
  if (account.uid === undefined || spawnSync('test', ['-x', prefix], { ...account, cwd: '/' }).status === 0) {
    return prefix;
  }
  // Hard links cost nothing, but do not cross file systems.
  if (spawnSync('cp', ['-al', prefix, fallback]).status !== 0) {
    rmSync(fallback, { recursive: true, force: true });
    cpSync(prefix, fallback, { recursive: true, verbatimSymlinks: true });
  }
  return fallback;
}
