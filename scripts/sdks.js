// Installs the official SDKs that the Conductor edge is tested with, where they are missing or out of date.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const sdkFolder = fileURLToPath(new URL('../test/conductor/sdk/', import.meta.url));

const read = (file) => (existsSync(sdkFolder + file) ? readFileSync(sdkFolder + file, 'utf8') : undefined);

/** A copy of the list in the installed folder says what that holds. */
function install(list, folder, ...commands) {
  if (read(`${folder}/${list}`) === read(list)) return;
  for (const [command, ...args] of commands) execFileSync(command, args, { cwd: sdkFolder, stdio: ['ignore', 2, 2] });
  copyFileSync(sdkFolder + list, `${sdkFolder}${folder}/${list}`);
}

export function installJavaScriptSdk() {
  install('package-lock.json', 'node_modules', ['npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund']);
}

export function installPythonSdk() {
  const pip = ['.venv/bin/python', '-m', 'pip', 'install', '--quiet', '--requirement', 'requirements.txt'];
  install('requirements.txt', '.venv', ['python3', '-m', 'venv', '.venv'], pip);
}
