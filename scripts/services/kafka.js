import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { selfSigned } from './certificate.js';
import { installFromMaven } from './maven.js';
import { freePorts } from './ports.js';

const version = '4.1.1';
const [username, password] = ['millrace', 'millrace-secret'];
const protocols = { plain: 'PLAINTEXT', tls: 'SSL', sasl: 'SASL_PLAINTEXT', secure: 'SASL_SSL' };
const scram = ['SCRAM-SHA-256', 'SCRAM-SHA-512'];

export const install = () =>
  installFromMaven('kafka', version, [`org.apache.kafka:kafka_2.13:${version}`, 'org.slf4j:slf4j-simple:1.7.36']);

function settingsFor(folder, addresses, { key, cert }, controller) {
  const listeners = Object.keys(protocols).map((name) => `${name.toUpperCase()}://${addresses[name]}`);
  const logins = ['sasl', 'secure'].flatMap((listener) => [
    [
      `listener.name.${listener}.plain.sasl.jaas.config`,
      `org.apache.kafka.common.security.plain.PlainLoginModule required user_${username}="${password}";`,
    ],
    ...scram.map((mechanism) => [
      `listener.name.${listener}.${mechanism.toLowerCase()}.sasl.jaas.config`,
      'org.apache.kafka.common.security.scram.ScramLoginModule required;',
    ]),
  ]);
  return {
    'process.roles': controller ? 'broker' : 'broker,controller',
    'node.id': controller ? 2 : 1,
    'log.dirs': join(folder, 'data'),
    'controller.quorum.voters': `1@${controller ?? addresses.controller}`,
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'PLAIN',
    listeners: controller ? listeners : [...listeners, `CONTROLLER://${addresses.controller}`],
    'advertised.listeners': listeners,
    'listener.security.protocol.map': Object.entries({ ...protocols, controller: 'PLAINTEXT' }).map(
      ([name, protocol]) => `${name.toUpperCase()}:${protocol}`,
    ),
    'sasl.enabled.mechanisms': ['PLAIN', ...scram],
    ...Object.fromEntries(logins),
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.key': key,
    'ssl.keystore.certificate.chain': cert,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.certificates': cert,
    'listener.name.tls.ssl.client.auth': 'required',
    'num.partitions': 4,
    'num.network.threads': 1,
    'num.io.threads': 4,
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'broker.heartbeat.interval.ms': 500,
    'group.initial.rebalance.delay.ms': 0,
    'log.cleaner.dedupe.buffer.size': 8 << 20,
    'log.index.size.max.bytes': 1 << 20,
  };
}

/**
 * Beside the plain listener there are three, whose addresses are in `details`: `tls`, which wants `cert` and `key` from
 * the client too, `sasl`, and `secure` for SASL over TLS. `cert` is also the authority to trust. With `beside`, the
 * `details` of a running one, it is a second broker of that cluster.
 */
export async function configure(prefix, folder, { beside } = {}) {
  const ports = await freePorts(...Object.keys(protocols), 'controller');
  const addresses = Object.fromEntries(Object.entries(ports).map(([name, port]) => [name, `127.0.0.1:${port}`]));
  const { key, cert } = selfSigned(folder);
  const file = join(folder, 'server.properties');
  const lines = Object.entries(settingsFor(folder, addresses, { key, cert }, beside?.controller)).map(
    ([name, value]) => `${name}=${String(value).replaceAll('\n', '\\n')}\n`,
  );
  writeFileSync(file, lines.join(''));
  const java = [
    'java',
    '-Xmx512m',
    '-XX:+UseSerialGC',
    '-XX:TieredStopAtLevel=1',
    '-XX:-UsePerfData',
    `-Djava.io.tmpdir=${folder}`,
    '-Djava.net.preferIPv4Stack=true',
    '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
    '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
    '-cp',
    join(prefix, 'libs', '*'),
  ];
  const users = scram.map((mechanism) => `--add-scram=${mechanism}=[name=${username},password=${password}]`);
  const cluster = beside?.cluster ?? randomBytes(16).toString('base64url');
  const { plain, ...others } = addresses;
  return {
    url: plain,
    details: { ...others, cluster, username, password, key, cert },
    prepare: [...java, 'kafka.tools.StorageTool', 'format', '--config', file, `--cluster-id=${cluster}`, ...users],
    run: [...java, 'kafka.Kafka', file],
  };
}

export const isReady = (_server, output) => output.includes('Kafka Server started');
