import { createWriteStream } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extensionOf } from '../formats/media-type.js';
import { writingTo } from '../formats/output/sink.js';
import type { OutputWriter } from '../formats/write.js';
import { type Blobs, isBlobKey, isBlobRef } from '../store/blobs.js';
import { Fault } from '../value/fault.js';
import type { Json } from '../value/json.js';
import { statOf } from './targets.js';

const savedName = /^[0-9a-f]{64}(?:\.[a-z\d]{1,8})?(?:\.partial)?$/;

/** An output that also saves the blobs that its documents name, as the data folder keeps them only for a while. */
export function savingBlobs(
  output: OutputWriter,
  folder: string,
  blobs: Blobs,
  onNotice: ((message: string) => void) | undefined,
): OutputWriter {
  const names = new Set<string>();
  return {
    writeFailed: (cells, error) => output.writeFailed(cells, error),
    flush: () => output.flush(),
    discard: () => output.discard(),
    write(document) {
      collectNames(document, names);
      return output.write(document);
    },
    async finish() {
      let missing = 0;
      for (const name of names) if (!(await save(name, folder, blobs))) missing++;
      await output.finish();
      // Only now is the earlier output gone, which named these.
      for (const name of statOf(folder)?.isDirectory() ? await readdir(folder) : [])
        if (savedName.test(name) && !names.has(name)) await rm(join(folder, name), { force: true });
      if (names.size > missing) onNotice?.(`The blobs that the output names are in ${folder}.`);
      if (missing > 0) onNotice?.(`The data folder lacks ${missing} of the blobs that the output names.`);
    },
  };
}

function collectNames(value: Json | undefined, names: Set<string>): void {
  if (typeof value !== 'object' || value === null) return;
  if (isBlobRef(value) && isBlobKey(value.$blob)) {
    const extension = extensionOf(typeof value.name === 'string' ? value.name : '');
    names.add(extension ? `${value.$blob}.${extension}` : value.$blob);
  }
  if (Array.isArray(value)) for (const element of value) collectNames(element, names);
  else for (const key in value) collectNames((value as Record<string, Json>)[key], names);
}

/** Gives whether the file is there now. */
async function save(name: string, folder: string, blobs: Blobs): Promise<boolean> {
  const path = join(folder, name);
  const blob = await blobs.open(name.slice(0, 64)).catch((error) => {
    if (!(error instanceof Fault)) throw error;
  });
  if (!blob) return statOf(path) !== undefined;
  if (statOf(path)?.size === blob.size) return true;
  await writingTo(path, async () => {
    await mkdir(folder, { recursive: true });
    await pipeline(blob.read(), createWriteStream(`${path}.partial`, { flush: true }));
    await rename(`${path}.partial`, path);
  });
  return true;
}
