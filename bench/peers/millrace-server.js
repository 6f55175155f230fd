import { join } from 'node:path';
import { startChild } from '../harness/children.js';
import { main } from '../harness/millrace.js';
import { waitUntil } from '../harness/wait.js';
import { freePorts, isListening } from './ports.js';

/** `millrace serve` with default settings, and the pipeline, if one is given, under the name bench. */
export async function startMillraceServer(folder, pipeline, flags = []) {
  const [port] = await freePorts(1);
  const args = [main, 'serve', '--port', String(port), '--data', join(folder, 'data'), ...flags];
  const child = startChild(process.execPath, args, { cwd: folder });
  await waitUntil(() => isListening(port), { name: 'Millrace', child });
  const serverUrl = `http://127.0.0.1:${port}`;
  const reply = await (pipeline
    ? fetch(`${serverUrl}/v1/pipelines/bench`, { method: 'PUT', body: JSON.stringify(pipeline) })
    : fetch(`${serverUrl}/healthz`));
  if (!reply.ok) throw new Error(`Millrace refused the pipeline: ${await reply.text()}`);
  return { stop: child.stop, addresses: { serverUrl, serverPid: child.process.pid } };
}
