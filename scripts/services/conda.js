import { installOnce } from './installation.js';

/** Installs a package from conda-forge unless it is there, and gives its prefix. */
export const installFromConda = (name, version, afterwards = (_prefix) => {}) =>
  installOnce({ name, version, source: 'conda-forge', program: 'micromamba' }, (prefix, run) => {
    run(['create', '-qy', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', `${name}=${version}`]);
    afterwards(prefix);
  });
