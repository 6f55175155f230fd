import * as z from 'zod';
import type { Edge } from '../../server/server.js';

const schema = z.strictObject({
  properties: z.string().min(1).optional().describe("Conductor's application.properties, for its status webhooks"),
  env: z.array(z.string()).default([]).describe('The environment variables that definitions may read'),
  wrap: z.boolean().default(false).describe('Put the body of each status webhook under "data"'),
});

export type ConductorSettings = z.output<typeof schema>;

export const conductor: Edge<ConductorSettings> = {
  name: 'conductor',
  schema,
  async serve(server, settings) {
    const { serveConductor } = await import('./serve.js');
    await serveConductor(server, settings);
  },
};
