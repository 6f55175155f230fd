import { join } from 'node:path';
import { selfSigned } from './certificate.js';
import { installFromConda, installFromCondaAt } from './conda.js';
import { freePorts } from './ports.js';

const release = ['postgresql', '18.6'];

export const install = () => installFromConda(...release);

/** Its programs have their prefix written into them. */
export const copy = (_prefix, to) => installFromCondaAt(to, ...release);

/** Commits are flushed to disk, as in production, so that benchmarks and crashes are true to life. */
export async function configure(prefix, folder) {
  const { port } = await freePorts('port');
  const data = join(folder, 'data');
  const { files } = selfSigned(folder);
  const settings = {
    port,
    ssl: 'on',
    ssl_cert_file: files.cert,
    ssl_key_file: files.key,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 400,
    shared_buffers: '256MB',
    dynamic_shared_memory_type: 'mmap',
  };
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    details: { data, certFile: files.cert },
    prepare: [join(prefix, 'bin', 'initdb'), '-D', data, '-Upostgres', '-Atrust', '-EUTF8', '--locale=C', '--no-sync'],
    run: [
      join(prefix, 'bin', 'postgres'),
      '-D',
      data,
      ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`),
    ],
    // Also a crash, with recovery at the next start, but it reaches every backend and frees the shared memory.
    killSignal: 'SIGQUIT',
  };
}

export const isReady = (_server, output) => /ready to accept (?:read-only )?connections/.test(output);
