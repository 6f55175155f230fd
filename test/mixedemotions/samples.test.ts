import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { startStub } from '../support/stub.js';
import { confProject, pivot, runModule } from './conf.js';

const folder = fileURLToPath(new URL('../../../shared/samples/mixedemotions', import.meta.url));
const present = existsSync(folder);
const read = (file) => readFileSync(join(folder, file), 'utf8');
const confFiles = present
  ? readdirSync(folder, { recursive: true }).filter((file) => /\.conf$|Services.*\.json$/.test(file))
  : [];

// These files name real hosts, so they are loaded and never run.
describe.skipIf(!present)('the samples in ../shared/samples/mixedemotions', () => {
  test('are all there', () => {
    expect(confFiles.length).toBeGreaterThanOrEqual(25);
  });

  test.each(present ? JSON.parse(read('paths.json')) : [])('path $path in $file', async (sample) => {
    const { file, path, pivotPath, deleteString, expected } = sample;
    const keys = { 'response.json.path': path, 'response.json.deleteString': deleteString };
    const { output } = await runModule(
      await startStub(() => read(file)),
      pivotPath === undefined ? keys : pivot(pivotPath, keys),
    );
    expect(output.map(({ out }) => out)).toEqual(pivotPath === undefined ? [expected] : expected);
  });

  test.each(confFiles.filter((file) => file.includes('Services')))('service %s', async (file) => {
    const name = file.includes('dockerServices') ? 'docker_sample' : 'rest_sample';
    const project = confProject({ [name]: read(file) }, [], { mesos_dns: { ip: '127.0.0.1', port: 1 } });
    const flaw = file.includes('faulty') ? /^outputField/ : file.includes('audioemotion') && /^one of/;
    expect(await project.mistakes()).toEqual(flaw ? [expect.stringMatching(flaw)] : []);
  });

  test.each(confFiles.filter((file) => !file.includes('Services')))('pipeline %s', async (file) => {
    const project = confProject({});
    project.write('pipeline.conf', read(file));
    // Their folders are on other machines.
    const modules = read(file).match(/"(?:rest|docker)_(?!conf_folder)\w+"/g) ?? [];
    expect(await project.mistakes()).toEqual(
      modules.map((name) => expect.stringContaining(`${name}: there is no file`)),
    );
  });
});
