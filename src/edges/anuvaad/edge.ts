import * as z from 'zod';
import { topicName } from '../../brokers/kafka/settings.js';
import type { Edge } from '../../server/server.js';
import { count, duration, positiveDuration } from '../../steps/fields.js';

const override = z.strictObject({
  shape: z.enum(['files', 'inputs', 'pair', 'forward']).optional().describe('How its input is made'),
  carry: z.array(z.string()).optional().describe("Fields of the request's first file that each later file gets"),
  timeout: positiveDuration.optional().describe('For one attempt'),
  attempts: count.optional(),
  delay: duration.optional().describe('Before the second attempt; it doubles'),
});

export const anuvaadSettings = z.strictObject({
  workflows: z.string().min(1).optional().describe('A file or URL; default: ANUVAAD_ETL_WORKFLOW_CONFIG_FILE_URL'),
  tools: z.string().min(1).optional().describe('For the split layout; default: ANUVAAD_ETL_TOOL_CONFIG_FILE_URL'),
  trustGateway: z.boolean().default(false).describe('Believe the identity headers, and ask for no token'),
  trustUnnamed: z.boolean().default(false).describe('A call that names nobody is from a service, and reaches all jobs'),
  supervisorRoles: z
    .array(z.string())
    .default(['ADMIN', 'REVIEWER'])
    .describe("Who may search the jobs of their organisation's other users"),
  deadline: positiveDuration.prefault('24h').describe('For a whole job'),
  overrides: z.record(z.string(), override).default({}).describe('By tool, or "*" for all'),
  group: z.string().min(1).optional().describe("Kafka's consumer group"),
  topics: z
    .strictObject({
      initiate: topicName.default('anuvaad-etl-wf-initate'),
      interrupt: topicName.default('anuvaad-etl-wf-interrupt'),
      status: topicName.default('anuvaad-etl-wf-status-update'),
      errors: topicName.optional(),
    })
    .prefault({}),
});

export type AnuvaadSettings = z.output<typeof anuvaadSettings>;

export const anuvaad: Edge<AnuvaadSettings> = {
  name: 'anuvaad',
  schema: anuvaadSettings,
  async serve(server, settings) {
    const { serveAnuvaad } = await import('./serve.js');
    await serveAnuvaad(server, settings);
  },
};
