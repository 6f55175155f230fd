import * as z from 'zod';
import { topicName } from '../../brokers/kafka/settings.js';
import type { Edge } from '../../server/server.js';
import { count, positiveDuration, webUrl } from '../../steps/fields.js';

const schema = z
  .strictObject({
    http: z
      .strictObject({
        downloader: webUrl,
        parser: webUrl,
        token: z.string().min(1).optional().describe('Sent to both, which present it to this server in turn'),
      })
      .optional()
      .describe('Runs the stages on an existing downloader and parser'),
    kafka: z
      .preprocess(
        (given) => given ?? {},
        z.strictObject({
          validation: topicName.default('Validation'),
          downloader: topicName.default('Downloader'),
          metaparser: topicName.default('Metaparser'),
          status: topicName.default('Status'),
        }),
      )
      .exactOptional()
      .describe('Runs the stages on these topics, which millrace worker serves'),
    lease: positiveDuration.optional().describe('How long a stage may be silent; 1h with "http", 10m with "kafka"'),
    timeout: positiveDuration.prefault('24h').describe('For one attempt at a stage'),
    attempts: count.default(5).describe('At each stage, before the request ends in ERROR'),
  })
  .refine(({ http, kafka }) => !(http && kafka), 'takes "http" or "kafka", not both');

export type Settings = z.output<typeof schema>;

export const dataAcquisition: Edge<Settings> = {
  name: 'dataAcquisition',
  schema,
  async serve(server, settings) {
    const { serveAcquisition } = await import('./serve.js');
    serveAcquisition(server, settings);
  },
};
