import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installFolder } from './folders.js';

/** Installs a package from conda-forge unless it is there, and gives its prefix. */
export function installFromConda(name, version, afterwards = (_prefix) => {}) {
  const prefix = join(installFolder, `${name}-${version}`);
  const marker = join(prefix, '.installed');
  if (existsSync(marker)) return prefix;
  if (spawnSync('micromamba', ['--version']).error) {
    throw new Error(`${name} comes from conda-forge, and installing it needs micromamba, which is not on PATH.`);
  }
  console.error(`Installing ${name} ${version} from conda-forge into ${prefix}`);
  // What an interrupted installation left.
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(installFolder, { recursive: true });
  const { status } = spawnSync(
    'micromamba',
    ['create', '-qy', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', `${name}=${version}`],
    { stdio: ['ignore', 2, 2] },
  );
  if (status !== 0) throw new Error(`micromamba could not install ${name} ${version}.`);
  afterwards(prefix);
  writeFileSync(marker, '');
  return prefix;
}
