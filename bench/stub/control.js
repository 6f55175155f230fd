import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { endedBadly, startChild } from '../harness/children.js';

const server = fileURLToPath(new URL('./server.js', import.meta.url));

/** Lends `use` a fresh stub. `behaviour` is `{kind, ...settings}`; see behaviours.js. */
export async function withStub(behaviour, use) {
  const child = startChild(process.execPath, [server, JSON.stringify(behaviour)], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    serialization: 'advanced',
  });
  async function nextMessage() {
    const outcome = await Promise.race([once(child.process, 'message'), child.ended]);
    if (!Array.isArray(outcome)) throw endedBadly('The stub', outcome);
    return outcome[0];
  }
  function ask(question) {
    child.process.send(question);
    return nextMessage();
  }
  try {
    const url = `http://127.0.0.1:${await nextMessage()}`;
    return await use({ url, calls: () => ask('calls'), report: () => ask('report') });
  } finally {
    await child.stop();
  }
}
