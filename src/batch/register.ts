import { hash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export interface Registered {
  /** Absolute. */
  root: string;
  paths: string[];
}

/** The files that a pipeline may have indexed, by input folder. It outlasts batches, as the index does. */
export class Register {
  readonly #folder: string;

  constructor(data: string, pipelineName: string) {
    this.#folder = join(data, 'indexed', hash('sha256', pipelineName));
  }

  async pathsIn(root: string): Promise<string[]> {
    return (await read(this.#fileOf(root)).catch(unlessAbsent))?.paths ?? [];
  }

  async *all(): AsyncGenerator<Registered> {
    for (const name of (await readdir(this.#folder).catch(unlessAbsent)) ?? [])
      if (name.endsWith('.json')) yield read(join(this.#folder, name));
  }

  async write(registered: Registered): Promise<void> {
    const file = this.#fileOf(registered.root);
    const partial = `${file}.${process.pid}`;
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeFile(partial, JSON.stringify(registered), { mode: 0o600, flush: true });
    await rename(partial, file);
  }

  #fileOf(root: string): string {
    return join(this.#folder, `${hash('sha256', root)}.json`);
  }
}

async function read(file: string): Promise<Registered> {
  return JSON.parse(await readFile(file, 'utf8'));
}

function unlessAbsent(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}
