import { once } from 'node:events';
import { Client } from '../client/index.js';
import { stringify } from '../value/stringify.js';

export interface RemoteFlags {
  url?: string;
  tenant?: string;
  json?: boolean;
}

/** A command's client passes documents through unchanged. */
export function clientOf({ url, tenant }: RemoteFlags, retryForMs: number): Client {
  return new Client({ url, tenant, retryForMs, exactNumbers: true });
}

/** JSON leaves a few characters bare that a terminal would obey. Escaped, they are still the same value. */
export function escapeControls(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function printJson(value: unknown): Promise<void> {
  return print(escapeControls(stringify(value as object)));
}

export async function print(line: string): Promise<void> {
  if (!process.stdout.write(`${line}\n`)) await once(process.stdout, 'drain');
}
