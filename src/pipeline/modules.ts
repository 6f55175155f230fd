import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { suggest } from './mistakes.js';

const localImport = /\b(?:from|import|require)\s*\(?\s*["'](\.{1,2}\/[^"']+)["']/g;

/** Node.js runs a file as it first imported it, so that is the text which a digest must stand for. */
const imported = new Map<string, Buffer>();

/** Loads `./module.js#export`, or the default export. Throws an Error that says what is wrong. */
export async function loadExport(
  reference: string,
  folder: string,
): Promise<{ value: unknown; digest: string; files: string[] }> {
  const [, file = reference, name = 'default'] = /^(.*)#([^#/]+)$/.exec(reference) ?? [];
  const path = resolve(folder, file);
  const files = new Map<string, Buffer>();
  await gather(path, files);
  if (!files.has(path)) throw new Error(`there is no file ${path}`);
  const module: Record<string, unknown> = await import(pathToFileURL(path).href);
  for (const [each, bytes] of files) imported.set(each, bytes);
  if (!(name in module))
    throw new Error(`it has no export "${name}"${suggest(name, Object.keys(module), 'its exports are')}`);
  const digest = createHash('sha256').update(name);
  for (const bytes of files.values()) digest.update(bytes);
  return { value: module[name], digest: digest.digest('base64url'), files: [...files.keys()] };
}

/** An edit to a helper must count as a change, or results of the old code would be reused. */
async function gather(path: string, files: Map<string, Buffer>): Promise<void> {
  const bytes = files.has(path) ? undefined : (imported.get(path) ?? (await readFile(path).catch(() => undefined)));
  if (!bytes) return;
  files.set(path, bytes);
  for (const [, specifier = ''] of bytes.toString().matchAll(localImport)) {
    // `require` lets the extension be left out.
    for (const ending of ['', '.js']) await gather(resolve(dirname(path), specifier + ending), files);
  }
}
