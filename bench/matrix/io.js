// The I/O that a row's `work` may do.
import { Pool } from 'undici';
import { jsonClient } from '../peers/programs/client.js';
import { annotationOf, fileOf, replyTo } from '../workload/replies.js';

const batchSize = 32;

/** Gives the right answers without a call, and counts the POSTs that they would take. */
export function imaginedIo() {
  const io = {
    posts: 0,
    post(path, body) {
      io.posts++;
      return replyTo(path, body);
    },
    postAndAwait: (path, body) => io.post(path, body),
    postTogether: (text) => annotationOf('many', text),
    once: (_key, make) => make(),
    get: fileOf,
    offer: ({ text }) => annotationOf('worker', text),
    ask: ({ text }) => annotationOf('amqp', text),
  };
  return io;
}

export function realIo(stubUrl, connections) {
  const post = jsonClient(stubUrl, connections);
  const pool = new Pool(stubUrl, { connections });
  const known = new Map();
  let batch;
  return {
    post,
    get: async (path) => Buffer.from(await (await pool.request({ method: 'GET', path })).body.arrayBuffer()),
    once: (key, make) => known.get(key) ?? known.set(key, make()).get(key),
    async postTogether(text) {
      if (!batch || batch.texts.length === batchSize) {
        const opened = { texts: [] };
        opened.replies = new Promise(setImmediate).then(() => {
          if (batch === opened) batch = undefined;
          return post('/many', { texts: opened.texts });
        });
        batch = opened;
      }
      const at = batch.texts.push(text) - 1;
      return (await batch.replies)[at];
    },
  };
}
