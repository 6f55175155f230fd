import { mkdtempSync, readdirSync, rmSync, statfsSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const tmpfsType = 0x01021994;
const folders = new Set();

process.on('exit', () => {
  for (const folder of folders) removeScratch(folder);
});

export function createScratch() {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-bench-'));
  folders.add(folder);
  return folder;
}

export function removeScratch(folder) {
  // A child that was just killed may still be finishing a write.
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

/** Lends `use` an empty folder for one run. */
export async function withScratch(use) {
  const folder = createScratch();
  try {
    return await use(folder);
  } finally {
    removeScratch(folder);
  }
}

export function scratchIsInMemory() {
  return statfsSync(tmpdir()).type === tmpfsType;
}

export function folderBytes(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return entries.filter((entry) => entry.isFile()).reduce((sum, file) => sum + file.size, 0);
}
