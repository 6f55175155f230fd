import { unfinishedStatuses } from '../../core/events.js';
import type { Hub } from '../../hub/hub.js';
import { allJobs } from '../../hub/search.js';
import { UsageError } from '../../value/usage-error.js';
import type { Settings } from './edge.js';

/** Where the stages run. A bundled pipeline's version has it as its context. */
export function modeOf({ http, kafka }: Settings): 'http' | 'kafka' | 'server' {
  return http ? 'http' : kafka ? 'kafka' : 'server';
}

/** A job keeps its version, and outside workers are heard only under the setting that names them. */
export async function refuseToStrand(hub: Hub, dialect: string, settings: Settings): Promise<void> {
  const modes = new Map<number, unknown>();
  for await (const rows of allJobs(hub, { dialect, statuses: unfinishedStatuses }, 1000)) {
    for (const { pipelineId, key } of rows) {
      if (!modes.has(pipelineId)) modes.set(pipelineId, (await hub.pipelines.definitions.get(pipelineId))?.context);
      const mode = modes.get(pipelineId);
      if (mode === 'server' || mode === modeOf(settings)) continue;
      throw new UsageError(
        `edges.dataAcquisition: jobs that began with "${mode}" are still open, such as ${key}. ` +
          `Put "${mode}" back until they have ended, or you have cancelled them`,
      );
    }
  }
}
