// The entry point of a thread that runs jq. The module keeps itself within 256 MB.
import { parentPort } from 'node:worker_threads';
import { loadJq } from 'jq-wasm';
import type { JqReply, JqRequest } from './jq.js';

// The module reports running out of memory here, as well as by throwing, which ends this thread.
console.error = () => {};

const jq = await loadJq();
parentPort?.on('message', ({ program, input }: JqRequest) => {
  // The space keeps a program that begins with a dash from being read as an option.
  const { stdout, stderr, exitCode } = jq.raw(input, ` ${program}`, ['-c']);
  const reply: JqReply = exitCode === 0 ? { output: stdout } : { error: stderr.slice(0, 2000) };
  parentPort?.postMessage(reply);
});
parentPort?.postMessage('ready');
