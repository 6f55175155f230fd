// The entry point of a thread that runs jq. The module keeps itself within 256 MB.
import { parentPort } from 'node:worker_threads';
import { raw } from 'jq-wasm';
import { messageOf } from '../../../value/fault.js';
import type { JqReply, JqRequest } from './jq.js';

/** The module leaves each call's arguments on its stack of 64 KB. */
const argumentBytesMax = 24_000;
let argumentBytes = 0;

// The module reports its own end here, as well as by throwing.
console.error = () => {};

await raw('null', '.');
parentPort?.on('message', async ({ program, input }: JqRequest) => {
  argumentBytes += Buffer.byteLength(program) + 128;
  let reply: JqReply;
  try {
    // As one list, or an error after the first value would go unreported.
    reply = { output: await raw(input, `[${program}\n]`, ['-c']), spent: argumentBytes > argumentBytesMax };
  } catch (error) {
    const message = messageOf(error).slice(0, 2000);
    reply = { error: message, spent: argumentBytes > argumentBytesMax || !message.startsWith('jq: ') };
  }
  parentPort?.postMessage(reply);
});
parentPort?.postMessage('ready');
