// Registers a workflow and runs it with Conductor's JavaScript SDK, and prints what it saw.
import {
  MetadataClient,
  orkesConductorClient,
  simpleTask,
  WorkflowExecutor,
  workflow,
} from '@io-orkes/conductor-javascript';

const client = await orkesConductorClient();
const executor = new WorkflowExecutor(client);
await new MetadataClient(client).registerTask({ name: 'double', retryCount: 0, timeoutSeconds: 0 });
const tasks = [
  simpleTask('once', 'double', { n: '${workflow.input.n}' }),
  simpleTask('again', 'double', { n: '${once.output.n}' }),
];
await executor.registerWorkflow(true, workflow('quadruple', tasks));
const run = (n) => executor.executeWorkflow({ name: 'quadruple', input: { n } }, 'quadruple', 1, 'request');
const ids = [(await run(3)).workflowId, await executor.startWorkflow({ name: 'quadruple', input: { n: -1 } })];
console.log(JSON.stringify({ ids, name: (await executor.getWorkflow(ids[0], true)).workflowName }));
process.exit(0);
