import { type Command, InvalidArgumentError, Option } from 'commander';

// The commands that talk to a server. Each loads its own code when it is called.

import { outputFile, several, wholeNumber } from './arguments.js';

function label(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^:=]+)[:=](.*)$/s.exec(text) ?? [];
  if (name === undefined || Object.hasOwn(earlier, name))
    throw new InvalidArgumentError('Write name:value, once for each name.');
  return { ...earlier, [name]: value as string };
}

function remote(command: Command): Command {
  return command
    .option(
      '--url <url>',
      'the server (default: MILLRACE_URL, or http://127.0.0.1:7070); a token goes in MILLRACE_TOKEN',
    )
    .option('--tenant <name>', "which of the token's tenants to act for");
}

export function addClientCommands(program: Command): void {
  remote(program.command('submit'))
    .description('send documents to a server, as one batch')
    .argument('<pipeline>', 'its name on the server')
    .argument('[input...]', 'the same files as for run; - or nothing for standard input')
    .option('--wait', 'print the results in input order, as JSON Lines')
    .addOption(
      new Option('-o, --output <file>', 'wait, and write the results as run does: .jsonl, .csv, .tsv, .json or .gz')
        .argParser(outputFile)
        .implies({ wait: true })
        .conflicts('json'),
    )
    .option('--each', 'submit each document as a job by itself')
    .option('--label <name:value>', 'for every job; may be given several times', label)
    .option('--priority <n>', 'higher goes first', Number)
    .option('--key <text>', 'an idempotency key: the same command again then submits nothing twice')
    .addOption(new Option('--format <format>', "the input's format").choices(['jsonl', 'json', 'csv', 'tsv', 'file']))
    .option('--glob <pattern>', "which of a folder's files to take", several)
    .option('--delimiter <character>', 'between the cells of a table')
    .option('--header-line <n>', "the line of a table's header", wholeNumber)
    .option('--encoding <name>', "the input's encoding (default: UTF-8)")
    .option('--json', 'print what the server answers')
    .action(async (pipeline, inputs, flags) => {
      process.exitCode = await (await import('./submit.js')).submitCommand(pipeline, inputs, flags);
    });

  remote(program.command('worker'))
    .description("do the tasks of a server's queue")
    .argument('<queue>')
    .argument('<step>', './module.js#export, or one of chunk, script, fetch, inspect and extract')
    .option('--with <settings>', "a built-in step's settings as YAML, or a script's body; the task's input is doc")
    .option('--concurrency <n>', 'how many tasks at once (default: 8)', wholeNumber)
    .addOption(new Option('--broker <name>', 'take requests from a topic or queue there').choices(['kafka', 'amqp']))
    .option('--config <file>', 'where the broker is (default: millrace.yaml)')
    .option('--group <name>', "Kafka's consumer group (default: millrace.workers.TOPIC)")
    .option('--name <name>', 'shown with its tasks (default: host and process id)')
    .option('--allow <address>', 'let fetch reach this private host:port, CIDR range, s3:// or file:// place', several)
    .option('--any-tenant', "on a topic that tenants share, use the blobs of each request's own tenant")
    .action(async (queue, step, flags) => (await import('./worker.js')).workerCommand(queue, step, flags));

  addJobsCommands(program.command('jobs').description('search, show and steer jobs'));
}

function addJobsCommands(jobs: Command): void {
  const load = () => import('./jobs.js');
  const sub = (name: string, description: string, isDefault = false) =>
    remote(jobs.command(name, { isDefault })).description(description).option('--json', 'print JSON');
  const data = () =>
    new Option(
      '--data <dir>',
      'read this data folder (default: .millrace, if it exists and no server is named)',
    ).conflicts('url');

  sub('search', 'list jobs, newest first', true)
    .allowExcessArguments(false)
    .addOption(data())
    .option('--pipeline <name>', 'may be given several times', several)
    .option('--status <list>', 'running, paused, completed, dropped, failed or cancelled')
    .option('--step <id>', 'where the job stands, or where it failed')
    .option('--label <name:value>', 'may be given several times', label)
    .option('--batch <id>', "one batch's jobs")
    .option('--since <time>', 'a time, a date or how long ago, such as 2h')
    .option('--until <time>', 'the same, for the latest')
    .option('--error <code>', 'such as http.422')
    .option('--message <text>', "part of the error's message")
    .option('--signal <name>', 'a signal that the job awaits')
    .option('--external-id <id>', 'as it was submitted with')
    .option('--parent <id>', "this job's children")
    .option('--limit <n>', 'at most 1000 (default: 50)', wholeNumber)
    .option('--after <cursor>', 'the next page')
    .action(async (flags) => (await load()).searchCommand(flags));

  sub('show', 'show a job, its tasks and its document')
    .argument('<id>')
    .addOption(data())
    .action(async (id, flags) => (await load()).showCommand(id, flags));

  const steer = (action: 'cancel' | 'pause' | 'resume' | 'retry' | 'rerun', description: string) =>
    sub(action, description)
      .argument('<id...>')
      .action(async (ids, flags) => {
        process.exitCode = await (await load()).controlCommand(action, ids, flags);
      });
  const newest = ['--newest', "go on with the pipeline's newest version"] as const;
  steer('retry', 'retry failed or cancelled jobs from where they stopped').option(...newest);
  steer('rerun', 'run ended jobs again')
    .option('--step <id>', 'from this step (default: the first)')
    .option(...newest);
  steer('cancel', 'cancel jobs').option('--reason <text>', 'kept with the job');
  steer('pause', 'pause jobs');
  steer('resume', 'resume paused jobs');

  sub('signal', 'send a signal to a job')
    .argument('<id>')
    .argument('<name>')
    .argument('[body]', 'as JSON', '{}')
    .action(async (id, name, body, flags) => (await load()).signalCommand(id, name, body, flags));
}
