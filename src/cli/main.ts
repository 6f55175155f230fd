#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError, Option } from 'commander';
import { outputFile, several, wholeNumber } from './arguments.js';
import { addClientCommands } from './client-commands.js';
import { printable } from './terminal.js';

/** Mistakes of the caller's, as opposed to bugs, which keep their stack. */
const refusals = [
  'DefinitionError',
  'UsageError',
  'InputError',
  'OutputError',
  'StoreError',
  'AllowListError',
  'ApiError',
];

/** The API's advice on tokens is about headers, which a command's user never writes. */
function adviceFor({ message, status }: Error & { status?: number }): string {
  if (status !== 401) return message;
  return process.env.MILLRACE_TOKEN
    ? `the server refuses the token in MILLRACE_TOKEN: ${message}`
    : 'the server needs a token; put it in MILLRACE_TOKEN';
}

const dataOption = () => new Option('--data <dir>', 'the folder for progress and results').default('.millrace');
const dbOption = () =>
  new Option('--db <url>', 'keep them in PostgreSQL: postgres://user@host/database').env('MILLRACE_DB');
const logLevelOption = () =>
  new Option('--log-level <level>', 'how much to say')
    .choices(['debug', 'info', 'warn', 'error', 'silent'])
    .default('info');

const program = new Command('millrace')
  .description('Takes documents through a pipeline of services, and never loses one.')
  .version(createRequire(import.meta.url)('millrace/package.json').version)
  .exitOverride();

// Each command loads its own code, so that none pays for another's start-up.
program
  .command('run')
  .description('run a batch of documents through a pipeline; the same command resumes it')
  .argument('<pipeline>', 'a YAML, JSON or .conf file')
  .argument(
    '[input...]',
    'JSON Lines, JSON, CSV or TSV, also .gz; a folder, or files such as PDFs; - or nothing for standard input',
  )
  .option(
    '-o, --output <file>',
    'JSON Lines, or by its ending .csv, .tsv, .json or .gz (default: standard output)',
    outputFile,
  )
  .option('--failed <file>', 'where failed documents go (default: beside the output)')
  .option('--limit <n>', 'only the first n documents', wholeNumber)
  .option('--fresh', 'start over, even if the last batch is unfinished')
  .option('--config <file>', 'where the brokers and the bucket for blobs are (default: millrace.yaml)')
  .option('--reuse', 'reuse the identical calls of the last batch, even if it completed')
  .option('--glob <pattern>', 'which of a folder\'s files to take, such as "*.pdf" or "!drafts/**"', several)
  .option('--prune', 'remove from the index or catalog what was written for files that no longer exist')
  .option('--allow <address>', 'let documents name this private host:port, CIDR range, s3:// or file:// place', several)
  .addOption(dataOption())
  .addOption(dbOption())
  .addOption(new Option('--format <format>', "the input's format").choices(['jsonl', 'json', 'csv', 'tsv', 'file']))
  .option('--delimiter <character>', 'between the cells of a table')
  .option('--header-line <n>', "the line of a table's header", wholeNumber)
  .option('--encoding <name>', "the input's encoding, such as windows-1252 (default: UTF-8)")
  .addOption(logLevelOption())
  .action(async (pipeline, inputs, flags) => {
    process.exitCode = await (await import('./run.js')).runCommand(pipeline, inputs, flags);
  });

program
  .command('serve')
  .description('start the server: the API, the console and the engine')
  .option('--host <address>', 'where to listen; any but loopback needs authentication (default: 127.0.0.1)')
  .option('--port <n>', '0 for any that is free (default: 7070)', (text) => (text === '0' ? 0 : wholeNumber(text)))
  .option('--config <file>', 'its settings (default: millrace.yaml, if there is one)')
  .option('--pipelines <path>', 'a pipeline file, or a folder of them, to register at the start')
  .addOption(dataOption())
  .addOption(dbOption())
  .addOption(logLevelOption())
  .action(async (flags) => (await import('./serve.js')).serveCommand(flags));

program
  .command('ui')
  .description('open the console on a data folder, to look only; a run may be using it')
  .option('--port <n>', 'where to listen on loopback (default: any that is free)', wholeNumber)
  .option('--config <file>', "the server's settings (default: millrace.yaml, if there is one)")
  .option('--no-open', 'only print the address')
  .addOption(dataOption())
  .action(async (flags) => (await import('./ui.js')).uiCommand(flags));

addClientCommands(program);

program
  .command('token')
  .description('make a token for the server, and add its hash to the config, which turns authentication on')
  .argument('[name]', 'what it is for (default: its role)')
  .addOption(
    new Option('--role <role>', 'what it may do').choices(['admin', 'submit', 'work', 'read']).default('admin'),
  )
  .option('--tenant <name...>', 'whose jobs it reaches (default: all for an admin, else "default")')
  .option('--config <file>', "the server's settings", 'millrace.yaml')
  .option('--no-save', 'print the lines for the config, and leave the file alone')
  .action(async (name, flags) => (await import('./token.js')).tokenCommand(name, flags));

program
  .command('check')
  .description('report the mistakes in pipeline files, and call nothing')
  .argument('<pipeline...>', 'files, a folder of them, or millrace.yaml')
  .action(async (files) => {
    process.exitCode = await (await import('./check.js')).checkCommand(files);
  });

program
  .command('init')
  .description('start a project that runs at once; files that exist are kept')
  .argument('[dir]', 'the folder, which is made if need be', '.')
  .action(async (folder) => (await import('./init.js')).initCommand(folder));

program
  .command('schema')
  .description('print the JSON Schema of pipeline files, for completion in an editor')
  .argument('[pipeline]', 'also describe the step kinds that this pipeline adds')
  .action(async (file) => (await import('./schema.js')).schemaCommand(file));

program
  .command('clean')
  .description('free the disk: remove the completed batches and the cache')
  .option('--keep-cache', 'remove only the cached results that have expired')
  .option('--all', 'also remove the batches that could still be resumed')
  .option('--config <file>', 'where the bucket for blobs is (default: millrace.yaml)')
  .addOption(dataOption())
  .addOption(dbOption())
  .action(async (flags) => (await import('./clean.js')).cleanCommand(flags));

program
  .command('backup')
  .description('copy the data folder as it is at one moment, even while it is in use')
  .argument('<dir>', 'a new folder, which --data can then name')
  .addOption(dataOption())
  .action(async (target, flags) => (await import('./backup.js')).backupCommand(target, flags));

program
  .command('document-worker')
  .description('be a CAF Document Worker: answer the request on standard input, or serve over HTTP or RabbitMQ')
  .argument('[module]', 'a worker; without one, only the scripts of a request act')
  .option('--storage <dir>', "the workers' shared folder (default: CAF_WORKER_DATASTORE_PATH)")
  .option('--allow <address>', "let a script's URL name this private host:port or CIDR range", several)
  .option('--env <name>', 'let scripts read this environment variable', several)
  .option('--script-timeout <time>', 'for all the scripts of one task (default: 10s)')
  .addOption(new Option('--check', 'only check a document file against the schema').conflicts(['port', 'amqp']))
  .addOption(new Option('--port <n>', 'serve over HTTP; 0 takes any free port').conflicts('amqp'))
  .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
  .option('--amqp <url>', 'take tasks from this RabbitMQ')
  .option('--queue <name>', 'the input queue (default: CAF_WORKER_INPUT_QUEUE)')
  .option('--output-queue <name>', 'where replies go')
  .option('--failure-queue <name>', 'where replies with new failures go')
  .action(async (module, flags) => {
    const { documentWorkerCommand } = await import('../edges/document-worker/command.js');
    process.exitCode = await documentWorkerCommand(module, flags, (text) => console.error(printable(text)));
  });

// Each request's body takes a slice of this pool, and a new pool costs more than a few slices.
Buffer.poolSize = 128 * 1024;
// With nowhere to complain to, a run should still finish.
process.stderr.on('error', () => {});
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if (error instanceof Error && (refusals.includes(error.name) || 'syscall' in error)) {
    console.error(error.name === 'DefinitionError' ? error.message : `millrace: ${printable(adviceFor(error))}`);
    process.exitCode = 2;
  } else throw error;
}
// A user's module may hold the process open.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
