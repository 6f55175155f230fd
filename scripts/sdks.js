// Installs the official SDKs that the Conductor edge is tested with, where they are missing or out of date.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { pythonOf } from './python.js';

const folder = new URL('../test/conductor/sdk/', import.meta.url);
export const sdkFolder = fileURLToPath(folder);

const read = (file) => (existsSync(sdkFolder + file) ? readFileSync(sdkFolder + file, 'utf8') : undefined);

/** A copy of the lock file among the installed packages says what they are. */
export function installJavaScriptSdk() {
  const [lock, installed] = ['package-lock.json', 'node_modules/package-lock.json'];
  if (read(installed) === read(lock)) return;
  const options = { cwd: sdkFolder, stdio: ['ignore', 2, 2] };
  execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], options);
  copyFileSync(sdkFolder + lock, sdkFolder + installed);
}

/** Gives the Python that has the SDK. */
export function installPythonSdk() {
  return pythonOf(folder);
}
