import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChild } from '../harness/children.js';
import { findRestate } from '../harness/install.js';
import { waitUntil } from '../harness/wait.js';
import { freePorts } from './ports.js';

export async function startRestate(folder) {
  const [nodePort, adminPort, ingressPort] = await freePorts(3);
  const configFile = join(folder, 'restate.toml');
  writeFileSync(
    configFile,
    `disable-telemetry = true
disable-prometheus = true
log-filter = "error"
default-num-partitions = 2
default-journal-retention = "0s"
listen-mode = "tcp"
bind-ip = "127.0.0.1"
bind-port = ${nodePort}
advertised-host = "127.0.0.1"

[admin]
bind-address = "127.0.0.1:${adminPort}"
disable-web-ui = true

[ingress]
bind-address = "127.0.0.1:${ingressPort}"
`,
  );
  const child = startChild(findRestate(), ['--no-logo', '--config-file', configFile], { cwd: folder });
  const addresses = { adminUrl: `http://127.0.0.1:${adminPort}`, ingressUrl: `http://127.0.0.1:${ingressPort}` };
  for (const url of [`${addresses.adminUrl}/health`, `${addresses.ingressUrl}/restate/health`]) {
    await waitUntil(() => isHealthy(url), { name: 'Restate', child });
  }
  return { stop: child.stop, addresses: { ...addresses, serverPid: child.process.pid } };
}

function isHealthy(url) {
  return fetch(url, { signal: AbortSignal.timeout(1000) }).then(
    (response) => response.ok,
    () => false,
  );
}
