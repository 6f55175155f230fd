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

/** An installation may lie where the account cannot go, such as in root's home. */
export const isWithinReach = (prefix, account) =>
  account.uid === undefined || spawnSync('test', ['-x', prefix], { ...account, cwd: '/' }).status === 0;

export function copyInstallation(prefix, copy) {
  // Hard links cost nothing, but do not cross file systems.
  if (spawnSync('cp', ['-al', prefix, copy]).status === 0) return;
  rmSync(copy, { recursive: true, force: true });
  cpSync(prefix, copy, { recursive: true, verbatimSymlinks: true });
}
