import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * The Python of a folder's own virtual environment, which has the packages of its requirements.txt.
 * The environment is made when it is missing, and brought up to date when that file has changed.
 * @param {URL} url The folder.
 */
export function pythonOf(url) {
  const folder = fileURLToPath(url);
  const [requirements, environment] = [join(folder, 'requirements.txt'), join(folder, '.venv')];
  const [python, installed] = [join(environment, 'bin/python'), join(environment, 'installed.txt')];
  const wanted = readFileSync(requirements, 'utf8');
  if (existsSync(installed) && readFileSync(installed, 'utf8') === wanted) return python;
  const options = { stdio: ['ignore', 2, 2] };
  execFileSync('python3', ['-m', 'venv', environment], options);
  execFileSync(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '-r', requirements], options);
  writeFileSync(installed, wanted);
  return python;
}
