import { setFlagsFromString } from 'node:v8';
import type { RunOptions } from '../batch/options.js';
import { run } from '../batch/run.js';
import type { Brokers } from '../brokers/brokers.js';
import { loadPipeline } from '../edges/load.js';
import { configuredBucket } from '../server/config-file.js';
import { UsageError } from '../value/usage-error.js';
import { ProgressDisplay } from './progress.js';
import { describeFailures, describeInterruption, describeOutcome, describeSteps, describeWarnings } from './summary.js';
import { plural, printable } from './terminal.js';

const levels = ['silent', 'error', 'warn', 'info', 'debug'] as const;
/** A launcher such as npx passes on the Ctrl-C that the terminal has sent already. */
const echoedSignalMs = 300;

type Flags = Omit<RunOptions, 'input' | 'output'> & {
  output?: string;
  config?: string;
  allow?: string[];
  logLevel: (typeof levels)[number];
};

export async function runCommand(
  file: string,
  inputs: string[],
  { logLevel, allow, config, ...flags }: Flags,
): Promise<number> {
  if (/\.(?:jsonl|ndjson|csv|tsv|gz)$/i.test(file))
    throw new UsageError(`${file} looks like input; the pipeline comes first: millrace run PIPELINE INPUT...`);
  let brokers: Promise<Brokers> | undefined;
  const pipeline = await loadPipeline(file, {
    brokers() {
      brokers ??= import('../server/config.js').then(({ loadBrokers }) => loadBrokers(config, process.env));
      return brokers;
    },
    allow: allow?.flatMap((entries) => (entries.includes('://') ? entries : entries.split(','))),
  });
  if (inputs.length === 0) {
    if (!flags.glob && process.stdin.isTTY) throw new UsageError('name an input file, or pipe documents in');
    inputs.push(flags.glob ? '.' : '-');
  }
  const says = (level: Flags['logLevel']) => levels.indexOf(logLevel) >= levels.indexOf(level);
  const target = flags.output ?? pipeline.defaults?.output ?? '-';
  const toStdout = target === '-';
  const display = new ProgressDisplay(process.stderr, says('debug'), toStdout && process.stdout.isTTY);
  const say = (level: Flags['logLevel'], lines: string[]) => display.say(says(level) ? lines.join('\n') : '');

  const gently = new AbortController();
  const atOnce = new AbortController();
  let firstSignalAt: number | undefined;
  const onSignal = () => {
    if (firstSignalAt === undefined) {
      firstSignalAt = performance.now();
      say('warn', ['Letting the calls in flight finish. Ctrl-C again stops at once, and they will be repeated.']);
      gently.abort();
    } else if (performance.now() - firstSignalAt > echoedSignalMs) atOnce.abort();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);

  // V8 would start optimising the HTTP parser at its first reply, and the exit would wait a tenth of a second for it.
  setFlagsFromString('--wasm-tiering-budget=30000000');
  const summary = await run(pipeline, {
    ...flags,
    bucket: await configuredBucket(config),
    input: inputs.map((input) => (input === '-' ? { stream: process.stdin } : input)),
    output: toStdout ? process.stdout : flags.output,
    failed: flags.failed === '-' ? '/dev/stdout' : flags.failed,
    signal: gently.signal,
    forceSignal: atOnce.signal,
    onNotice: (message) => say('warn', [printable(message)]),
    onProgress: says('info') ? (progress) => display.update(progress) : undefined,
  });

  const { interruption, failed, limited, written, pruned } = summary;
  say('info', [describeOutcome(summary), ...describeSteps(summary.steps)]);
  if (target && !toStdout && !interruption)
    say('info', [`Wrote ${plural(written, 'document')} to ${printable(target)}.`]);
  if (pruned !== undefined) say('info', [`Pruned the records of ${plural(pruned, 'vanished file')}.`]);
  if (limited && !interruption) say('info', ['Without --limit, the same command goes on with the rest.']);
  say('warn', describeWarnings(summary.steps));
  say('error', describeFailures(summary));
  if (interruption) say('error', [describeInterruption(interruption)]);
  return interruption || failed > 0 ? 1 : 0;
}
