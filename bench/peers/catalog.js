import { findRedis, findRestate, installedVersion } from '../harness/install.js';
import { isIsolated } from '../harness/isolation.js';
import { startRedis } from './redis-server.js';
import { startRestate } from './restate-server.js';

function missingPackage(...names) {
  const missing = names.find((name) => !installedVersion(name));
  return missing && `the package ${missing} is not installed`;
}

/** What Millrace is compared with. `trialCount` documents take a peer a few seconds; `obstacle` says why it cannot run. */
export const peers = {
  bare: {
    label: 'bare undici',
    program: 'bare.js',
    trialCount: 20_000,
    obstacle: () => missingPackage('undici'),
  },
  bullmq: {
    label: 'BullMQ',
    program: 'bullmq.js',
    trialCount: 6000,
    startServer: startRedis,
    obstacle() {
      if (!findRedis()) return 'redis-server is not on PATH, and micromamba did not install it';
      return missingPackage('undici', 'bullmq', 'ioredis');
    },
  },
  dbos: {
    label: 'DBOS',
    program: 'dbos.js',
    trialCount: 1000,
    obstacle: () => missingPackage('undici', '@dbos-inc/dbos-sdk'),
  },
  restate: {
    label: 'Restate',
    program: 'restate.js',
    trialCount: 3000,
    startServer: startRestate,
    // By default the SDK logs every invocation.
    env: { RESTATE_LOGGING: 'ERROR' },
    obstacle() {
      if (!isIsolated()) return 'its server needs a loopback-only network, and "unshare --net" with "ip" gave none';
      if (!findRestate()) return 'its server is not installed for this platform';
      return missingPackage('undici', '@restatedev/restate-sdk');
    },
  },
};
