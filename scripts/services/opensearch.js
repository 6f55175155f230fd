import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installFromConda } from './conda.js';
import { freePorts } from './ports.js';

const homeIn = (prefix) => join(prefix, 'libexec', 'opensearch');

/** This build has no plugins, so neither security nor telemetry. The server wants their folder all the same. */
export const install = () =>
  installFromConda('opensearch', '3.5.0', (prefix) => mkdirSync(join(homeIn(prefix), 'plugins'), { recursive: true }));

const settings = {
  'discovery.type': 'single-node',
  'network.host': '127.0.0.1',
  'transport.port': 0,
  'cluster.routing.allocation.disk.threshold_enabled': false,
  // Low enough for a test to draw a real 413.
  'http.max_content_length': '10mb',
};

export async function configure(prefix, folder) {
  const { port } = await freePorts('port');
  const home = homeIn(prefix);
  const [config, logs, temporary] = ['config', 'logs', 'tmp'].map((name) => join(folder, name));
  for (const path of [config, logs, temporary]) mkdirSync(path);
  copyFileSync(join(home, 'config', 'log4j2.properties'), join(config, 'log4j2.properties'));
  const lines = Object.entries({ ...settings, 'http.port': port, 'path.logs': logs }).map(
    ([key, value]) => `${key}: ${JSON.stringify(value)}\n`,
  );
  writeFileSync(join(config, 'opensearch.yml'), lines.join(''));
  // The shipped options write logs and dumps into the installation.
  const shipped = readFileSync(join(home, 'config', 'jvm.options'), 'utf8').split('\n');
  const options = shipped.filter((line) => !/logs\/|HeapDump/.test(line));
  writeFileSync(join(config, 'jvm.options'), options.join('\n'));
  return {
    url: `http://127.0.0.1:${port}`,
    run: [join(home, 'bin', 'opensearch'), `-Epath.data=${join(folder, 'data')}`],
    env: {
      OPENSEARCH_JAVA_HOME: join(prefix, 'lib', 'jvm'),
      OPENSEARCH_PATH_CONF: config,
      OPENSEARCH_TMPDIR: temporary,
    },
  };
}

export async function isReady({ url }) {
  const health = await fetch(`${url}/_cluster/health?wait_for_status=green&timeout=5s`);
  await health.arrayBuffer();
  return health.ok;
}
