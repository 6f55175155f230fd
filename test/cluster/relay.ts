import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Stands between a test's client and its database, and fails as a network does. */
export async function startRelay(databaseUrl) {
  const url = new URL(databaseUrl);
  const target = { host: url.hostname, port: Number(url.port || 5432) };
  const sockets = new Set();
  const relay = {
    url: '',
    /** Refuses connections. */
    down: false,
    /** Called with what a client sends, and may give `lose` (it never arrives), `unanswered` (no reply does) or `hold`. */
    judge: (_bytes) => undefined,
    /** For each that is held, the function that sends it on. */
    held: [],
    /** What a client hears before it is hung up on for `lose` or `unanswered`. */
    lastWords: Buffer.alloc(0),
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    /** The connections that there are stay open, and carry nothing more. */
    hang() {
      for (const socket of sockets) socket.removeAllListeners('data').on('data', () => {});
    },
  };
  const server = createServer((client) => {
    if (relay.down) return client.destroy();
    const database = connect(target);
    for (const [socket, other] of [
      [client, database],
      [database, client],
    ]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {}).on('close', () => other.destroy());
    }
    const hangUp = () => client.end(relay.lastWords, () => client.destroy());
    database.on('data', (bytes) => client.write(bytes));
    client.on('data', (bytes) => {
      const verdict = relay.judge(bytes);
      if (verdict === 'lose') return hangUp();
      if (verdict === 'hold') return relay.held.push(() => database.write(bytes));
      if (verdict === 'unanswered') {
        let replies = '';
        database.removeAllListeners('data').on('data', (reply) => {
          replies += reply.toString('latin1');
          if (replies.includes('COMMIT')) hangUp();
        });
      }
      database.write(bytes);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    relay.cut();
  });
  url.host = `127.0.0.1:${server.address().port}`;
  relay.url = url.href;
  return relay;
}
