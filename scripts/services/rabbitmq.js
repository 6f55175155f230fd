import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { selfSigned, signedBy } from './certificate.js';
import { installFromConda } from './conda.js';
import { freePorts } from './ports.js';

export const install = () => installFromConda('rabbitmq-server', '4.2.5');

/** `details.secure` is the URL of a TLS listener under the authority `ca`, which wants `cert` and `key` of a client. */
export async function configure(prefix, folder) {
  const ports = await freePorts('amqp', 'amqps', 'distribution', 'epmd');
  const config = join(folder, 'rabbitmq.conf');
  const own = selfSigned(folder);
  const [{ files }, { key, cert }] = [own, signedBy(own, folder)];
  const settings = [
    `listeners.tcp.1 = 127.0.0.1:${ports.amqp}`,
    `listeners.ssl.1 = 127.0.0.1:${ports.amqps}`,
    `ssl_options.certfile = ${files.cert}`,
    `ssl_options.keyfile = ${files.key}`,
    `ssl_options.cacertfile = ${files.cert}`,
    'ssl_options.verify = verify_peer',
    'ssl_options.fail_if_no_peer_cert = true',
  ];
  writeFileSync(config, `${settings.join('\n')}\n`);
  const programs = [join(prefix, 'lib', 'rabbitmq', 'sbin'), join(prefix, 'lib', 'erlang', 'bin')];
  return {
    url: `amqp://guest:guest@127.0.0.1:${ports.amqp}`,
    details: { secure: `amqps://guest:guest@127.0.0.1:${ports.amqps}`, ca: own.cert, key, cert },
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
      // How often a consumer's timeout is looked at. By default that is once a minute.
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '-rabbit channel_tick_interval 1000',
    },
  };
}

export const isReady = (_server, output) => output.includes('Server startup complete');
