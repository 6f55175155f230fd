import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { atLeast, figure, progress, quantity } from '../harness/report.js';
import { fastest } from '../harness/statistics.js';
import { referencePipeline, referenceSteps } from '../workload/pipelines.js';
import { runReference } from '../workload/run-reference.js';

export const title = 'the reference workload as MixedEmotions files, beside the native pipeline';

export async function run({ scaled, rounds }) {
  const count = scaled(60_000);
  const runners = [
    { label: 'native', pipelineFor: referencePipeline, results: [] },
    { label: '.conf', pipelineFor: writeConfFiles, results: [] },
  ];
  await runReference(Math.ceil(count / 10));
  // Interleaved, so that a busy spell on the machine does not fall on one of them alone.
  for (let round = 1; round <= rounds; round++) {
    for (const { label, pipelineFor, results } of runners) {
      results.push(await runReference(count, undefined, pipelineFor));
      progress(`round ${round}, ${label}: ${quantity(results.at(-1).stepsPerSecond, 'steps/s')}`);
    }
  }
  const [native, conf] = runners.map(({ results }) => fastest(results));
  const cpuPerStep = ({ cpuSeconds, steps }) => (cpuSeconds / steps) * 1e6;
  return [
    figure('native', native.stepsPerSecond, 'steps/s'),
    figure('.conf', conf.stepsPerSecond, 'steps/s'),
    figure('.conf / native', conf.stepsPerSecond / native.stepsPerSecond, 'x', { target: atLeast(0.85) }),
    figure('native, CPU per step', cpuPerStep(native), 'µs'),
    figure('.conf, CPU per step', cpuPerStep(conf), 'µs'),
  ];
}

function writeConfFiles(stub, folder) {
  const { hostname, port } = new URL(stub.url);
  for (const step of referenceSteps) {
    const lines = [
      `ip = "${hostname}"`,
      `port = ${port}`,
      'method = "POST"',
      `requestUrl = "${step}"`,
      'body = """{"text":"${text}"}"""',
      `outputField = "${step}"`,
      'response.json.path = ""',
      'requestDelayMs = 0',
    ];
    writeFileSync(join(folder, `${step}.conf`), lines.join('\n'));
  }
  const modules = JSON.stringify(referenceSteps.map((step) => `rest_${step}`));
  writeFileSync(join(folder, 'pipeline.conf'), `modules = ${modules}\nrest_conf_folder = "."\n`);
  return 'pipeline.conf';
}
