// The limit for the index step: the same records through `_bulk`, file to server, with nothing stored.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Pool } from 'undici';

const [url, name, input] = process.argv.slice(2);
const bulkSize = 500;
const callsAtOnce = 4;
const pool = new Pool(url);

async function* bulks() {
  let records = [];
  for await (const line of createInterface({ input: createReadStream(input) })) {
    const document = JSON.parse(line);
    const { id, chunks } = document;
    for (const [position, source] of (chunks ?? [document]).entries()) {
      const action = { index: { _index: name, _id: chunks ? `${id}-${position}` : `${id}` } };
      if (records.push(`${JSON.stringify(action)}\n${JSON.stringify(source)}\n`) < bulkSize) continue;
      yield records.join('');
      records = [];
    }
  }
  if (records.length > 0) yield records.join('');
}

async function send(source) {
  for await (const body of source) {
    const reply = await pool.request({
      method: 'POST',
      path: '/_bulk?filter_path=items.*.status,items.*.error',
      headers: { 'content-type': 'application/x-ndjson' },
      body,
    });
    const { items } = await reply.body.json();
    if (!items?.every(({ index }) => index.status < 300)) throw new Error('A record was refused');
  }
}

const source = bulks();
await Promise.all(Array.from({ length: callsAtOnce }, () => send(source)));
await pool.close();
