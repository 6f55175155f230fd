import { hash, randomUUID } from 'node:crypto';
import { readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { uptime } from 'node:os';
import * as z from 'zod';
import { type Blobs, scratchPath } from '../../store/blobs.js';

const noteSchema = z.object({
  owner: z.uuid(),
  validator: z.string(),
  size: z.number().optional(),
  mediaType: z.string().optional(),
  name: z.string().optional(),
  bootedAt: z.number(),
});

/** What the source said of the file when the download began. */
export type Origin = Omit<z.output<typeof noteSchema>, 'owner' | 'bootedAt'>;

const bootToleranceMs = 5000;
const bootedAt = () => Date.now() - uptime() * 1000;

/**
 * A download's file in the scratch folder, with a note beside it by which a later attempt finds it.
 * Each attempt moves the file to a name of its own, so one that was given up for dead can no longer store it.
 */
export class PartialFile {
  readonly #owner = randomUUID();
  readonly path: string;

  private constructor(private readonly stem: string) {
    this.path = `${stem}.${this.#owner}`;
  }

  /** @param identity The same for the attempts at one download. */
  static async of(blobs: Blobs, identity: string): Promise<PartialFile> {
    return new PartialFile(await scratchPath(blobs, hash('sha256', identity).slice(0, 32)));
  }

  /** Takes over what an earlier attempt left. */
  async inherit(): Promise<{ origin: Origin; bytes: number } | undefined> {
    const note = await readFile(`${this.stem}.json`, 'utf8')
      .then((text) => noteSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (!note) return undefined;
    const found = await rename(`${this.stem}.${note.owner}`, this.path).then(
      () => stat(this.path),
      () => undefined,
    );
    // The bytes are not synced as they come. They outlive a process, but may be anything after a loss of power.
    if (!found || Math.abs(note.bootedAt - bootedAt()) > bootToleranceMs) return undefined;
    await this.note(note);
    return { origin: note, bytes: found.size };
  }

  async note(origin: Origin): Promise<void> {
    const note = { ...origin, owner: this.#owner, bootedAt: bootedAt() };
    await writeFile(`${this.stem}.json`, JSON.stringify(note), { mode: 0o600 });
  }

  async remove(): Promise<void> {
    await rm(`${this.stem}.json`, { force: true });
    await rm(this.path, { force: true });
  }
}
