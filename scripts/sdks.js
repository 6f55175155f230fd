// Installs the official SDKs that the Conductor edge is tested with, where they are missing or out of date.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const sdkFolder = fileURLToPath(new URL('../test/conductor/sdk/', import.meta.url));

const changedAt = (file) => statSync(sdkFolder + file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command, ...args) => execFileSync(command, args, { cwd: sdkFolder, stdio: ['ignore', 2, 2] });

export function installJavaScriptSdk() {
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return;
  run('npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund');
}

export function installPythonSdk() {
  if (changedAt('.venv/requirements.txt') >= changedAt('requirements.txt')) return;
  run('python3', '-m', 'venv', '.venv');
  run('.venv/bin/python', '-m', 'pip', 'install', '--quiet', '--requirement', 'requirements.txt');
  writeFileSync(`${sdkFolder}.venv/requirements.txt`, readFileSync(`${sdkFolder}requirements.txt`));
}
