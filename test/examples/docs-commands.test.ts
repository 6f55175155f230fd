import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hocon, service } from '../mixedemotions/conf.js';
import { createProject, command as main } from '../support/project.js';
import { blocksOf, commandsOf, inClone, pages, withHostsAt } from './pages.js';
import { startStandIn } from './stand-in.js';

// Each page's commands are typed into a shell, in order. Only addresses and placeholders are replaced.

/** These need a broker, a database, Docker or the whole clone, or only show a form. docs-text.test.ts checks their words. */
const notTyped =
  /^(?:\w+=\S+ )*(?:npm|npx vitest|docker|export|node examples\/anuvaad)\b|--broker|QUEUE|examples\/pdfs/;
/** The pages about a cluster or a broker, and those about working on Millrace. */
const notFollowed = ['anuvaad', 'brokers', 'deployment', 'development', 'documents', 'guarantees', 'performance'];

const [server, reviews] = ['millrace serve --pipelines pipelines', blocksOf('docs/pipeline.md', 'yaml')[0]];
const review = { id: 1, lang: 'de', text: 'Sehr gut' };
const asking = ['approval', 'another'].map((signal) => ({ id: signal, wait: { signal } }));

const sessions = {
  'README.md': {
    files: { 'reviews.yaml': blocksOf('README.md', 'yaml')[0], 'reviews.jsonl': [review] },
    sees: [/3 completed/, /1 completed/, /"text":"Very good","sentiment"/],
  },
  'examples/README.md': { copy: ['examples', 'examples'], sees: [/9 completed/, /12 completed/] },
  'docs/running.md': {
    files: { 'pipeline.yaml': reviews, 'docs.jsonl': Array(12).fill(review) },
    sees: [/ok, 1 step/, /10 completed/, /12 completed.*10 done earlier/],
  },
  'docs/server.md': { sees: [/"status":"completed"/] },
  'docs/api.md': {
    before: [server],
    files: { 'reviews.jsonl': [review], 'scan.pdf': '%PDF-1.4' },
    sees: [/"externalId":"r-17"/, /"outputs":\[\{"id":1,"language":"en"/, /"name":"scan.pdf"/],
  },
  'docs/search.md': { before: [server], sees: [/"total":0/, /"matched":0/] },
  'docs/webhooks.md': { before: [server], sees: [/"secret":"whsec_/] },
  'docs/client.md': {
    before: [server, "echo '{}' | millrace submit ask --each"],
    files: { 'reviews.csv': 'id,text\n1,Fine.\n', 'pipelines/ask.json': { steps: asking } },
    // Only a job that has ended can be rerun.
    prepare: { rerun: 'millrace jobs cancel ID' },
    sees: [/Wrote 1 document to out.csv/, /awaits +approval/, / cancelled\n/],
  },
  'docs/workers.md': { copy: ['examples/workers', '.'], sees: [/"counts":\{"words":\d+.*"title":/] },
  'docs/console.md': { before: ['millrace init', 'millrace run pipeline.yaml docs.jsonl'], sees: [/127\.0\.0\.1:\d+/] },
  'docs/security.md': { sees: [/"authenticated":true,"name":"admin"/, /"created":true/] },
  'docs/operations.md': { before: [server], sees: [/listening.*listening/s] },
  'docs/data-acquisition.md': {
    before: ['millrace serve'],
    files: { 'millrace.yaml': `${blocksOf('docs/data-acquisition.md', 'yaml')[0]}fetch: { allow: [127.0.0.1] }\n` },
    sees: [/"title":"Rain"/, /"hits":/],
  },
  'docs/conductor.md': {
    files: {
      'definitions/tasks.json': '[{"name": "pack", "retryCount": 1}]',
      'definitions/order.json': { name: 'order', tasks: [{ name: 'pack', taskReferenceName: 'pack' }] },
      'worker.py':
        'import os, urllib.request as r\nprint(r.urlopen(os.environ["CONDUCTOR_SERVER_URL"] + "/metadata/workflow/order").read())',
    },
    sees: [/2 of 2 definitions will run/, /"taskReferenceName":"pack"/],
  },
  'docs/mixedemotions.md': {
    files: { 'pipeline.conf': hocon({ modules: ['rest_one'], rest_conf_folder: 'rest' }), 'input.jsonl': [review] },
    sees: [/pipeline.conf: ok/, /"out":\{"language":"en"\}/],
  },
};

test('every page with commands is followed, or is known not to be', () => {
  const unfollowed = pages.filter((page) => commandsOf(page).length > 0 && !(page in sessions));
  expect(notFollowed.map((name) => `docs/${name}.md`)).toEqual(expect.arrayContaining(unfollowed));
});

test.each(Object.keys(sessions))('the commands of %s work', async (page) => {
  const { files = {}, copy, before = [], prepare = {}, sees } = sessions[page];
  const standIn = await startStandIn();
  const project = createProject({
    'bin/millrace': `#!/bin/sh\nexec "${process.execPath}" "${main}" "$@"\n`,
    'rest/one.conf': service(standIn, { requestUrl: 'language' }),
  });
  chmodSync(project.path('bin/millrace'), 0o755);
  if (copy) cpSync(inClone(copy[0]), project.path(copy[1]), { recursive: true });
  for (const [name, content] of Object.entries({
    'pipelines/reviews.yaml': reviews,
    'reviews.yaml': reviews,
    ...files,
  }))
    project.write(name, typeof content === 'string' ? withHostsAt(content, standIn.url) : content);

  const shell = createShell(project, standIn);
  for (const command of [...before, ...commandsOf(page).filter((each) => !notTyped.test(each))]) {
    const first = prepare[/^millrace jobs (\w+)/.exec(command)?.[1]];
    if (first) await shell.type(first);
    await shell.type(command);
  }
  for (const pattern of sees) expect(shell.screen).toMatch(pattern);
});

function createShell(project, standIn) {
  const env = { PATH: `${project.path('bin')}:${process.env.PATH}`, NLP_TOKEN: 'token-of-this-test' };
  const options = { cwd: project.folder, env, shell: '/bin/sh' };
  const shell = { screen: '', type };
  let job = '';

  const adapted = (command) =>
    command
      .replace(/^npx | --host \S+| --port \d+| \[--.*\]| &$/g, '')
      .replace('node dist/cli/main.js', 'millrace')
      .replace(/\bpython /, 'python3 ')
      .replace(/https:\/\/example\.com|http:\/\/localhost:9000/, standIn.url)
      .replace(/(?:http:\/\/)?(?:127\.0\.0\.1|localhost):(?:7070|8080)/, env.MILLRACE_URL)
      .replace(/ \/backups/, ' backups')
      .replace(/ ID\b\.*/, ` ${job}`)
      .replace(/^curl /, 'curl -sS --fail-with-body ')
      .replace(/^millrace serve.*/, '$& --port 0')
      .replace(/^millrace ui.*/, '$& --no-open')
      .replace(/serve\.js$/, '$& 0');

  async function type(written) {
    const command = adapted(written);
    if (/^millrace (?:serve|ui|worker)|^python3 worker|^node /.test(command)) return leaveRunning(command);
    const [, variable, inner = command] = /^(\w+)=\$\((.*)\)$/.exec(command) ?? [];
    const { stdout, stderr } = await promisify(execFile)(inner, options).catch((error) => {
      throw new Error(`${error.message}${error.stdout}`);
    });
    if (variable) env[variable] = stdout.trim();
    job ||= /^[\da-f-]{36}$/m.exec(stdout)?.[0] ?? '';
    shell.screen += stdout + stderr;
  }

  async function leaveRunning(command) {
    const child = spawn(`exec ${command}`, options);
    const closed = once(child, 'close');
    onTestFinished(() => child.kill('SIGKILL') && closed.then(() => {}));
    let said = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (said += text));
    if (/worker/.test(command)) return;
    const address = () => {
      if (child.exitCode !== null) throw new Error(`${command} ended:\n${said}`);
      return /http:\/\/127\.0\.0\.1:\d+/.exec(said)?.[0];
    };
    env[command.startsWith('node') ? 'EXAMPLES_URL' : 'MILLRACE_URL'] = await vi.waitUntil(address, 60_000);
    shell.screen += said;
  }
  return shell;
}
