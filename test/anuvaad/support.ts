import { expect } from 'vitest';
import { freshName, kafkaAt, straysOf, textOf, until } from '../brokers/support.js';
import { startServer } from '../support/serve.js';

export const base = '/anuvaad-etl/wf-manager';
export const pdf = { path: 'a.pdf', type: 'pdf', locale: 'en' };
export const model = { model_id: 7, source_language_code: 'en', target_language_code: 'hi' };

export const as = (user, org = 'org', roles = 'TRANSLATOR') => ({
  ...{ 'x-user-id': user, 'x-org-id': org, 'x-roles': roles },
  ...{ 'x-request-id': 'request', 'x-session-id': 'session' },
});

export const workflow = (workflowCode, tools, more = {}) => ({
  ...{ workflowCode, type: 'ASYNC', useCase: 'A_T', ...more },
  sequence: tools.map((tool, order) => ({ order, tool: [tool] })),
});

/** The edge's routes on a server, as a user behind the gateway. */
export function clientOf(server) {
  const post = (path, body, headers = as('u1')) => server.call('POST', `${base}/v1/workflow/${path}`, body, headers);
  const search = async (criteria = {}, headers = undefined) => (await post('jobs/search/bulk', criteria, headers)).body;
  const job = async (jobID) => (await search({ jobIDs: [jobID], taskDetails: true, history: true })).jobs[0];
  const when = (jobID, expected) =>
    until(async () => {
      const found = await job(jobID);
      expect(found).toMatchObject(expected);
      return found;
    });
  return { post, search, job, when };
}

/** A server with workflows given as lists of tools, on topics of their own. The test plays the workers. */
export async function startEdge(address, flows, settings = {}, options = {}) {
  const kafka = kafkaAt(address);
  const name = freshName();
  const tools = [...new Set(Object.values(flows).flat())];
  const own = ['initiate', 'interrupt', 'status', 'errors'];
  const parts = [...own, ...tools.flatMap((tool) => [`${tool}.in`, `${tool}.out`])];
  await Promise.all(parts.map((part) => kafka.topic({ name: `${name}.${part}` })));
  const bound = (tool) => ({
    name: tool,
    'kafka-input': [{ topic: `${name}.${tool}.in`, partitions: 1 }],
    'kafka-output': [{ topic: `${name}.${tool}.out`, partitions: 1 }],
  });
  const fileOf = (all) => ({
    WorkflowConfigs: Object.entries(all).map(([code, each]) => workflow(code, each.map(bound))),
  });
  const topics = Object.fromEntries(own.map((key) => [key, `${name}.${key}`]));
  const anuvaad = { workflows: 'workflows.yml', trustGateway: true, group: name, topics, ...settings };
  const server = await startServer(
    { 'millrace.yaml': { edges: { anuvaad } }, 'workflows.yml': fileOf(flows) },
    { ...options, env: { KAFKA_BOOTSTRAP_SERVER_HOST: address } },
  );
  const inputs = kafka.read(tools.map((tool) => `${name}.${tool}.in`));
  const client = clientOf(server);
  const requests = (jobID) =>
    inputs
      .values()
      .map((text) => JSON.parse(text))
      .filter((each) => each.jobID === jobID);
  const send = (part, ...messages) => kafka.publish(`${name}.${part}`, messages.map(textOf));
  const edge = {
    ...{ ...client, server, send, requests, fileOf },
    async start(workflowCode, more = {}, headers = undefined) {
      const { status, body } = await client.post('async/initiate', { workflowCode, files: [pdf], ...more }, headers);
      expect(status, JSON.stringify(body)).toBe(202);
      return body.jobID;
    },
    request: (jobID, order) =>
      until(() => requests(jobID).find(({ stepOrder }) => stepOrder === order) ?? expect.fail('no request')),
    /** Waits for a step's request and replies to it. Gives the reply. */
    async answer(jobID, order, more = {}) {
      const { tool, workflowCode } = await edge.request(jobID, order);
      const output = [{ outputFile: `${order}.json`, outputType: 'json', outputLocale: 'en' }];
      const task = { taskID: `T-${order}`, status: 'SUCCESS', state: tool, output, taskStarttime: 1, taskendTime: 2 };
      const reply = { jobID, workflowCode, stepOrder: order, tool, ...task, ...more };
      await send(`${tool}.out`, reply);
      return reply;
    },
    /** The reasons, once there are that many. */
    strays: (count) =>
      until(async () => {
        const strays = await straysOf(server);
        expect(strays).toHaveLength(count);
        return strays.map(({ reason }) => reason);
      }),
  };
  return edge;
}
