import { startServer } from '../support/serve.js';
import { until } from '../support/until.js';

export { until };

/** A task whose name is its reference. */
export const task = (name, type = 'SIMPLE', inputParameters = {}, more = {}) => ({
  ...{ name, taskReferenceName: name, type, inputParameters },
  ...more,
});
export const inline = (name, expression, input = {}, more = {}) => task(name, 'INLINE', { expression, ...input }, more);
export const fork = (name, ...forkTasks) => [
  task(name, 'FORK_JOIN', {}, { forkTasks }),
  task(`${name}_join`, 'JOIN', {}, { joinOn: forkTasks.map((list) => list.at(-1).taskReferenceName) }),
];
export const child = (name, workflow, input = {}, more = {}) =>
  task(name, 'SUB_WORKFLOW', input, { subWorkflowParam: { name: workflow }, ...more });
export const statuses = ({ tasks }) => tasks.map((each) => `${each.referenceTaskName} ${each.status}`);

/** A real server with the edge on. `config` is merged into its config file. */
export async function startConductor({ config = {}, files = {}, ...options } = {}) {
  const settings = JSON.stringify({ edges: { conductor: {} }, ...config });
  const server = await startServer({ 'millrace.yaml': settings, ...files }, options);
  const call = (method, path, body = undefined) => server.call(method, `/api${path}`, body);
  const ok = (method, path, body = undefined) => server.ok(method, `/api${path}`, body);
  const conductor = {
    ...{ server, call, ok },
    define: (name, tasks, more = {}) => ok('PUT', '/metadata/workflow', [{ name, tasks, ...more }]),
    taskDefs: (...defs) => ok('POST', '/metadata/taskdefs', defs),
    async start(name, input = {}, more = {}) {
      const { status, text } = await call('POST', '/workflow', { name, input, ...more });
      if (status !== 200) throw new Error(text);
      return text;
    },
    get: (id) => ok('GET', `/workflow/${id}`),
    when: (id, holds) => until(() => conductor.get(id).then((run) => holds(run) && run)),
    ended: (id) => conductor.when(id, (run) => run.endTime > 0),
    /** Defines a workflow, and runs it to its end. */
    async run(tasks, input = {}, more = {}) {
      await conductor.define('run', tasks, more);
      return conductor.ended(await conductor.start('run', input));
    },
    poll: (name, query = '') => until(async () => (await call('GET', `/tasks/poll/${name}${query}`)).body),
    update: ({ workflowInstanceId, taskId }, status = 'COMPLETED', outputData = {}, more = {}) =>
      ok('POST', '/tasks', { workflowInstanceId, taskId, status, outputData, ...more }),
    /** Takes one task and ends it. Gives the task. */
    async work(name, outputData = {}, status = 'COMPLETED') {
      const polled = await conductor.poll(name);
      await conductor.update(polled, status, outputData, { reasonForIncompletion: 'as told' });
      return polled;
    },
  };
  return conductor;
}
