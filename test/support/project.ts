import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const command = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export const jsonLines = (documents) => documents.map((document) => `${JSON.stringify(document)}\n`).join('');

export const numbered = (count, more = (_id) => ({})) =>
  Array.from({ length: count }, (_, id) => ({ id, ...more(id) }));

/** A user's folder for one test. A list is written as JSON Lines, an object as JSON, text and bytes as they are. */
export function createProject(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-test-'));
  const children = [];
  onTestFinished(async () => {
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.all(children.map(({ ended }) => ended));
    rmSync(folder, { recursive: true, force: true });
  });

  const project = {
    folder,
    /** For every command that is started in it. */
    env: {},
    path: (name) => join(folder, name),
    exists: (name) => existsSync(project.path(name)),
    text: (name) => readFileSync(project.path(name), 'utf8'),
    lines: (name) =>
      project
        .text(name)
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),

    write(name, content) {
      const raw = typeof content === 'string' || Buffer.isBuffer(content);
      mkdirSync(dirname(project.path(name)), { recursive: true });
      writeFileSync(
        project.path(name),
        raw ? content : Array.isArray(content) ? jsonLines(content) : JSON.stringify(content, null, 2),
      );
    },

    /** Starts the built command. `stdout` and `stderr` grow as it runs; `ended` gives them with the exit code. */
    start(args, { env = {}, stdin = '' } = {}) {
      const child = spawn(process.execPath, [command, ...args], {
        cwd: folder,
        env: { ...process.env, ...project.env, ...env },
      });
      const running = { child, stdout: '', stderr: '' };
      for (const stream of ['stdout', 'stderr']) {
        child[stream].setEncoding('utf8').on('data', (text) => {
          running[stream] += text;
        });
      }
      child.stdin.on('error', () => {}).end(stdin);
      running.ended = new Promise((resolve) => {
        child.on('close', (code, signal) => resolve({ code, signal, stdout: running.stdout, stderr: running.stderr }));
      });
      children.push(running);
      return running;
    },

    millrace: (args, options) => project.start(args, options).ended,
    /** The usual command: `pipeline.yaml` on `docs.jsonl`, into `out.jsonl`. */
    startRun: (flags = [], options = {}) =>
      project.start(['run', 'pipeline.yaml', 'docs.jsonl', '-o', 'out.jsonl', ...flags], options),
    run: (flags = [], options = {}) => project.startRun(flags, options).ended,
  };
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  return project;
}
