import { execFileSync } from 'node:child_process';
import { installOnce } from './installation.js';

const creation = (prefix, name, version) => [
  'create',
  '-qy',
  '--prefix',
  prefix,
  '--override-channels',
  '--channel',
  'conda-forge',
  `${name}=${version}`,
];

/** Installs a package from conda-forge unless it is there, and gives its prefix. */
export const installFromConda = (name, version, afterwards = (_prefix) => {}) =>
  installOnce({ name, version, source: 'conda-forge', program: 'micromamba' }, (prefix, run) => {
    run(creation(prefix, name, version));
    afterwards(prefix);
  });

export const installFromCondaAt = (prefix, name, version) =>
  execFileSync('micromamba', creation(prefix, name, version), { stdio: ['ignore', 2, 2] });
