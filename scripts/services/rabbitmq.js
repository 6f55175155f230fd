import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { installFromConda } from './conda.js';
import { freePorts } from './ports.js';

export const install = () => installFromConda('rabbitmq-server', '4.2.5');

export async function configure(prefix, folder) {
  const ports = await freePorts('amqp', 'distribution', 'epmd');
  const config = join(folder, 'rabbitmq.conf');
  writeFileSync(config, `listeners.tcp.1 = 127.0.0.1:${ports.amqp}\n`);
  const programs = [join(prefix, 'lib', 'rabbitmq', 'sbin'), join(prefix, 'lib', 'erlang', 'bin')];
  return {
    url: `amqp://guest:guest@127.0.0.1:${ports.amqp}`,
    // Left to itself, Erlang starts a port mapper that listens everywhere and outlives the server.
    run: ['sh', '-c', 'epmd & rabbitmq-server; exit', folder],
    env: {
      PATH: [...programs, process.env.PATH].join(delimiter),
      LANG: 'C.UTF-8',
      ERL_EPMD_ADDRESS: '127.0.0.1',
      ERL_EPMD_PORT: ports.epmd,
      ERL_AFLAGS:
        '-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none',
      RABBITMQ_NODENAME: 'rabbit@localhost',
      RABBITMQ_DIST_PORT: ports.distribution,
      RABBITMQ_CONFIG_FILE: config,
      RABBITMQ_CONF_ENV_FILE: join(folder, 'env.conf'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
      RABBITMQ_MNESIA_BASE: join(folder, 'data'),
      RABBITMQ_LOG_BASE: join(folder, 'logs'),
      RABBITMQ_LOGS: '-',
    },
  };
}

export const isReady = (_server, output) => output.includes('Server startup complete');
