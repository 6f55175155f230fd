import { startChild } from '../harness/children.js';
import { findRedis } from '../harness/install.js';
import { waitUntil } from '../harness/wait.js';
import { freePorts, isListening } from './ports.js';

export async function startRedis(folder) {
  const [port] = await freePorts(1);
  const config = {
    bind: '127.0.0.1',
    port,
    dir: folder,
    appendonly: 'yes',
    appendfsync: 'always',
    // Snapshots and log rewrites would cost BullMQ time and add no durability.
    save: '',
    'auto-aof-rewrite-percentage': 0,
  };
  const args = Object.entries(config).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = startChild(findRedis(), args);
  await waitUntil(() => isListening(port), { name: 'Redis', child });
  return { stop: child.stop, addresses: { redisPort: port, serverPid: child.process.pid } };
}
