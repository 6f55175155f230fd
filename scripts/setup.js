// Lets `npm test`, `npm run demo` and `npm run bench` be the first command on a fresh clone.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

// Installing builds too.
const stale = changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json');
execSync(stale ? 'npm ci --include=dev' : 'npm run --silent build', { stdio: ['ignore', 2, 2] });
