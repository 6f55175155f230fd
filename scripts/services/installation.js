import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installFolder } from './folders.js';

/** Gives an installation's prefix. If it is not there, `fill` makes it, and runs `program` through `run`. */
export function installOnce({ name, version, source, program }, fill) {
  const prefix = join(installFolder, `${name}-${version}`);
  const marker = join(prefix, '.installed');
  if (existsSync(marker)) return prefix;
  if (spawnSync(program, ['--version']).error) {
    throw new Error(`${name} comes from ${source}, and installing it needs ${program}, which is not on PATH.`);
  }
  console.error(`Installing ${name} ${version} from ${source} into ${prefix}`);
  // What an interrupted installation left.
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(installFolder, { recursive: true });
  fill(prefix, (args) => {
    const { status } = spawnSync(program, args, { stdio: ['ignore', 2, 2] });
    if (status !== 0) throw new Error(`${program} could not install ${name} ${version}.`);
  });
  writeFileSync(marker, '');
  return prefix;
}
