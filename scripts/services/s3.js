import { join } from 'node:path';
import { installFromConda } from './conda.js';
import { freePorts } from './ports.js';

export const install = () => installFromConda('seaweedfs', '4.18');

/** No identities are set up, so any access key will do. */
export async function configure(prefix, folder) {
  const parts = ['master', 'volume', 'filer', 's3'];
  const ports = await freePorts(...parts.flatMap((part) => [`${part}.port`, `${part}.port.grpc`]));
  const settings = {
    ...ports,
    dir: folder,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.telemetry': false,
    'master.peers': 'none',
    // Each bucket takes volumes of its own.
    'master.volumeSizeLimitMB': 256,
    'volume.max': 5000,
    'volume.minFreeSpace': '100MiB',
    'filer.localSocket': join(folder, 'filer.sock'),
    s3: true,
    's3.iam': false,
    's3.ip.bind': '127.0.0.1',
    's3.localSocket': join(folder, 's3.sock'),
    's3.port.iceberg': 0,
  };
  return {
    url: `http://127.0.0.1:${ports['s3.port']}`,
    details: { master: `http://127.0.0.1:${ports['master.port']}` },
    litter: parts.map((part) => `/tmp/seaweedfs-${part}-grpc-${ports[`${part}.port.grpc`]}.sock`),
    run: [join(prefix, 'bin', 'weed'), 'server', ...Object.entries(settings).map(([name, to]) => `-${name}=${to}`)],
  };
}

/** The gateway answers before there is a volume to write to. */
export async function isReady({ url, details }) {
  await (await fetch(url)).arrayBuffer();
  return 'fid' in (await (await fetch(`${details.master}/dir/assign`)).json());
}
