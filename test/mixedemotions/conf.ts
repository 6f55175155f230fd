import { loadPipeline, run } from '#dist/index.js';
import { createProject } from '../support/project.js';

export const hocon = (keys) =>
  Object.entries(keys)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join('');

/** A service file that stores a stub's whole reply in `out`, but for the keys given. */
export const service = (stub, keys = {}) =>
  hocon({
    ...{ ip: '127.0.0.1', port: stub.port, method: 'GET', requestUrl: '', outputField: 'out', requestDelayMs: 0 },
    ...{ 'response.json.path': '', ...keys },
  });

export const pivot = (path, keys = {}) => ({
  ...{ 'response.json.pivotPath': path, pivotName: 'whole', pivotId: '${id}' },
  ...keys,
});

/** A folder with `pipeline.conf`, a file for each module by its full name, and `in.txt`. */
export function confProject(modules, input: unknown = [{ id: 1 }], keys = {}) {
  const project = createProject({ 'in.txt': input });
  for (const [name, text] of Object.entries(modules)) project.write(`${name.replace('_', '/')}.conf`, text);
  const folders = { rest_conf_folder: project.path('rest'), docker_conf_folder: project.path('docker/') };
  const outputFilePath = project.path('out.txt');
  project.write('pipeline.conf', hocon({ modules: Object.keys(modules), ...folders, outputFilePath, ...keys }));
  const load = (options = {}) => loadPipeline(project.path('pipeline.conf'), options);
  return {
    ...project,
    load,
    mistakes: () =>
      load().then(
        () => [],
        (error) => error.mistakes.map(({ message }) => message),
      ),
    startRun: (flags = [], options = {}) => project.start(['run', 'pipeline.conf', 'in.txt', ...flags], options),
    /** Through the library, which spares a process. */
    async run(options = {}) {
      const summary = await run(await load(), {
        input: project.path('in.txt'),
        data: project.path('data'),
        ...options,
      });
      return {
        ...summary,
        output: project.exists('out.txt') ? project.lines('out.txt') : undefined,
        failures: summary.failedFile ? project.lines('out.failed.jsonl') : [],
        warnings: summary.steps.flatMap(({ warnings }) => [...warnings]),
      };
    },
  };
}

/** Takes records through one module. */
export async function runModule(stub, keys, input: unknown = [{ id: 1 }]) {
  const project = confProject({ rest_one: service(stub, keys) }, input);
  return { ...(await project.run()), text: project.text('out.txt') };
}
