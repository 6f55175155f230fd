import { savingBlobs } from '../batch/saved-blobs.js';
import { blobFolderOf } from '../batch/targets.js';
import type { BatchLine } from '../client/index.js';
import { openOutput } from '../formats/write.js';
import type { Blobs } from '../store/blobs.js';
import type { Json, JsonObject } from '../value/json.js';
import { plural, printable } from './terminal.js';

/**
 * Writes results to a file as `run` does, and passes them on.
 * @param submitted The documents in the order of the results, for the rows that a table keeps of failed ones.
 */
export async function* writingResults(
  lines: AsyncIterable<BatchLine>,
  target: string,
  submitted: AsyncGenerator<JsonObject>,
  blobs: Blobs,
): AsyncGenerator<BatchLine> {
  const say = (message: string) => console.error(printable(message));
  const file = await openOutput(target, { tag: 'submit' });
  const folder = blobFolderOf({ input: [], output: target });
  const output = folder ? savingBlobs(file, folder, blobs, say) : file;
  let written = 0;
  try {
    for await (const line of lines) {
      const { status, outputs = [], error } = line;
      yield line;
      if (status === 'interrupted') return;
      const { value: document = {} } = await submitted.next();
      for (const each of outputs) if (!output.write(each as Json)) await output.flush();
      written += outputs.length;
      if (status === 'completed' || status === 'dropped') continue;
      const cause = error ? [error.step, error.message].filter(Boolean).join(': ') : status;
      if (!output.writeFailed(document, cause)) await output.flush();
    }
    await output.finish();
    say(`Wrote ${plural(written, 'document')} to ${target}.`);
  } finally {
    await output.discard();
    await submitted.return(undefined);
  }
}
