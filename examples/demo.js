// Runs the real command against the example services, in a temporary folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startServices } from './services/server.js';

const command = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const resultsShown = 4;
const lineLengthMax = 160;

const shows = [
  ['Reviews in four languages, through two services and a switch', 'reviews', 'reviews.jsonl', 'reviews.out.jsonl'],
  ['A CSV, through a model that refuses some calls and garbles others', 'classify', 'tickets.csv', 'tickets.out.csv'],
  ['Articles cut into passages, which share calls', 'embeddings', 'articles.jsonl', 'vectors.jsonl'],
];

const services = await startServices();
const folder = await mkdtemp(join(tmpdir(), 'millrace-demo-'));
// A real endpoint or key in the environment is not for a demonstration to use.
const env = { ...process.env, EXAMPLES_URL: services.url, OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined };
// Ctrl-C reaches the command too, and the folder is removed once that has ended.
process.on('SIGINT', () => {});

async function show([title, example, input, output]) {
  await cp(new URL(example, import.meta.url), join(folder, example), { recursive: true });
  const args = ['run', `${example}/pipeline.yaml`, `${example}/${input}`, '-o', output];
  console.log(`\n== ${title}\n$ millrace ${args.join(' ')}`);
  const [code] = await once(
    spawn(process.execPath, [command, ...args], { cwd: folder, env, stdio: ['ignore', 1, 1] }),
    'exit',
  );
  if (code !== 0) return false;
  console.log(`$ head -${resultsShown} ${output}`);
  const lines = (await readFile(join(folder, output), 'utf8')).trim().split(/\r?\n/);
  for (const line of lines.slice(0, resultsShown)) {
    console.log(line.length > lineLengthMax ? `${line.slice(0, lineLengthMax)}...` : line);
  }
  return true;
}

try {
  for (const each of shows) {
    if (await show(each)) continue;
    process.exitCode = 1;
    break;
  }
} finally {
  services.stop();
  await rm(folder, { recursive: true, force: true });
}
if (!process.exitCode) console.log('\nThese pipelines, and more, are in examples/. `millrace init` starts your own.');
