import { kafkaSettings } from '../../brokers/kafka/settings.js';
import type { Incoming } from '../../brokers/message.js';
import { unfinishedStatuses } from '../../core/events.js';
import type { Version } from '../../hub/pipelines.js';
import type { Environment } from '../../pipeline/services.js';
import type { Server } from '../../server/server.js';
import { defaultTenant } from '../../store/journal.js';
import { pipelineIdsOf } from '../../store/search.js';
import { UsageError } from '../../value/usage-error.js';
import { addRoutes } from './api/routes.js';
import { openSource, readTools, readWorkflows } from './config/files.js';
import { bindWorkflows, noticesOf } from './config/workflows.js';
import type { AnuvaadSettings } from './edge.js';
import { Manager } from './manager.js';
import { compileWorkflow, dialect, rejections, writtenAs } from './plan/compile.js';
import { workflowOf } from './record.js';
import { heardOn, initiate, interrupt, objectOf, routeHeard } from './topics.js';

type Topics = Record<keyof AnuvaadSettings['topics'], string>;

export async function serveAnuvaad(server: Server, settings: AnuvaadSettings): Promise<void> {
  const { hub, brokers, config, log } = server;
  const { env = process.env } = server.loading;
  const errors = settings.topics.errors ?? (env.KAFKA_ANUVAAD_ETL_WF_ERROR_TOPIC || 'anuvaad-etl-wf-errors-v1');
  const topics = { ...settings.topics, errors };
  const open = (key: 'workflows' | 'tools', variable: string) => {
    const place = settings[key] ?? env[variable];
    if (!place) throw new UsageError(`edges.anuvaad needs "${key}", or the variable ${variable}`);
    return openSource(place, config.folder);
  };
  const file = readWorkflows(await open('workflows', 'ANUVAAD_ETL_WORKFLOW_CONFIG_FILE_URL'));
  const tools = file.isSplit ? readTools(await open('tools', 'ANUVAAD_ETL_TOOL_CONFIG_FILE_URL')) : [];
  const workflows = bindWorkflows(file, { ...settings, env, tools, reserved: Object.values(topics) });
  brokers.settings.kafka ??= kafkaIn(env);

  hub.pipelines.dialects.set(dialect, async (written) => compileWorkflow(written, brokers));
  const versions = new Map<string, Version>();
  for (const [code, bound] of workflows) {
    if (bound.disabled !== undefined) continue;
    if (bound.workflow.type === 'ASYNC' && !brokers.settings.kafka) {
      const disabled = 'the config has no "kafka" section and KAFKA_BOOTSTRAP_SERVER_HOST is not set';
      workflows.set(code, { entry: bound.entry, disabled });
    } else versions.set(code, (await hub.pipelines.register(defaultTenant, writtenAs(bound.workflow))).version);
  }
  for (const notice of noticesOf(file, workflows.values())) log.warn({ edge: dialect }, notice);

  const manager = new Manager(hub, workflows, versions);
  const prefix = env.ANUVAAD_ETL_WFM_CONTEXT_PATH ?? '/anuvaad-etl/wf-manager';
  const api = { server, settings, manager, numPartitions: file.numPartitions };
  server.app.register(async (app) => addRoutes(app, api), { prefix });
  const group = settings.group ?? (env.KAFKA_ANUVAAD_ETL_WF_CONSUMER_GRP || 'anuvaad-etl-wfm-consumer-group');
  if (brokers.settings.kafka) await listen(server, manager, [...versions.values()], topics, group);
}

function kafkaIn({ KAFKA_BOOTSTRAP_SERVER_HOST: hosts }: Environment) {
  if (!hosts) return undefined;
  const { data } = kafkaSettings.safeParse({ brokers: hosts.split(',').map((host) => host.trim()) });
  if (!data) throw new UsageError('KAFKA_BOOTSTRAP_SERVER_HOST must be host:port, or several with commas between');
  return data;
}

async function listen({ hub, brokers }: Server, manager: Manager, current: Version[], topics: Topics, group: string) {
  // A job keeps its version, whose topics the files may no longer name.
  const inUse = await pipelineIdsOf(hub.database, { dialect, statuses: unfinishedStatuses });
  const outputs = [...current, ...(await Promise.all(inUse.map((id) => hub.pipelines.get(id))))].flatMap((version) => {
    const workflow = workflowOf(version);
    return workflow?.type === 'ASYNC' ? workflow.steps.map(({ output }) => output) : [];
  });
  const common = { broker: 'kafka', from: 'earliest', tenant: defaultTenant } as const;
  function route(incoming: Incoming) {
    const { channel } = incoming;
    const message = objectOf(incoming);
    if (channel === topics.interrupt) return interrupt(manager, message);
    if (channel === topics.status) return routeHeard(manager, { update: message }, incoming);
    return routeHeard(manager, channel === topics.errors ? { error: message } : heardOn(channel, message), incoming);
  }
  const channels = [...new Set([topics.interrupt, topics.status, topics.errors, ...outputs])];
  brokers.listen({ ...common, channels, group, route });
  // A reader of its own, so that a full backlog holds up no reply.
  const { version } = await hub.pipelines.register(defaultTenant, rejections);
  const initiating = { channels: [topics.initiate], group: `${group}.initiate` };
  brokers.listen({ ...common, ...initiating, route: (incoming) => initiate(manager, version, incoming) });
}
