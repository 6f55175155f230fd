import { parseArgs } from 'node:util';

const scenarios = [
  'reference',
  'serve',
  'pull',
  'search',
  'catalog',
  'console',
  'startup',
  'matrix',
  'growth',
  'capacity',
  'retry-after',
  'slow',
  'serial',
  'batching',
  'fan-out',
  'loop',
  'million',
  'large',
  'download',
  'mixedemotions',
  'document-worker',
  'webhooks',
  'index',
  'kafka',
  'conductor',
  'anuvaad',
  'postgres',
  'nodes',
];
const runners = ['bare', 'millrace', 'bullmq', 'restate', 'dbos'];
const stores = ['sqlite', 'postgres'];

const usage = `Usage: node bench/run.js [SCENARIO...] [OPTION...]

Scenarios (default: all): ${scenarios.join(', ')}

  --scale X         multiply the number of documents, items or turns (default: 1)
  --runners A,B     reference, postgres, serve, pull: which of ${runners.join(', ')} to run (default: all)
  --rounds N        reference, postgres, serve, pull, mixedemotions: timed rounds after the warm-up (default: 3)
  --in-flight A,B   reference, postgres, serve, pull: the settings that each peer tries (default: 64,256,1024)
  --rows A,B        matrix, growth: rows, or groups such as "in" for all of in-* (default: all)
  --stores A,B      matrix, growth, search, catalog: which of ${stores.join(', ')} (default: both)

MILLRACE_MAIN names another build's main.js to measure. TMPDIR chooses the disk.
The exit status is 1 if a run failed or its output was wrong; a missed target is only reported.`;

export function parseOptions(args) {
  try {
    const { values, positionals } = parseArgs({
      args,
      allowPositionals: true,
      options: {
        scale: { type: 'string', default: '1' },
        runners: { type: 'string', default: runners.join() },
        rounds: { type: 'string', default: '3' },
        'in-flight': { type: 'string', default: '64,256,1024' },
        rows: { type: 'string' },
        stores: { type: 'string', default: stores.join() },
        help: { type: 'boolean', short: 'h' },
      },
    });
    if (values.help) {
      console.log(usage);
      process.exit(0);
    }
    const scale = positive('--scale', values.scale);
    return {
      scenarios: positionals.length > 0 ? chosen('scenario', positionals, scenarios) : scenarios,
      runners: chosen('runner', values.runners.split(','), runners),
      rounds: Math.ceil(positive('--rounds', values.rounds)),
      inFlightSettings: values['in-flight'].split(',').map((text) => Math.ceil(positive('--in-flight', text))),
      rows: values.rows?.split(','),
      stores: chosen('store', values.stores.split(','), stores),
      scale,
      scaled: (count) => Math.ceil(count * scale),
    };
  } catch (error) {
    console.error(`${error.message}\n\n${usage}`);
    process.exit(2);
  }
}

export function chosen(kind, names, known) {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`Unknown ${kind} "${unknown}". Choose from: ${known.join(', ')}.`);
  return names;
}

function positive(flag, text) {
  const value = Number(text);
  if (!(value > 0 && Number.isFinite(value))) throw new Error(`${flag} takes a positive number, not "${text}".`);
  return value;
}
