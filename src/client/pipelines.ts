import type { PipelineReply, PipelineSummary } from '../server/replies.js';
import { type Connection, encode, pathOf } from './connection.js';

export class Pipelines {
  constructor(private readonly connection: Connection) {}

  /** @param definition YAML or JSON text, or an object. */
  put(name: string, definition: string | object): Promise<PipelineSummary & { created: boolean }> {
    const body = typeof definition === 'string' ? definition : encode(definition);
    const headers = { 'content-type': 'application/yaml' };
    return this.connection.call({ method: 'PUT', path: pathOf`/v1/pipelines/${name}`, headers, body });
  }

  get(name: string, version?: number): Promise<PipelineReply> {
    return this.connection.get(pathOf`/v1/pipelines/${name}`, { version });
  }

  list(): Promise<{ pipelines: PipelineSummary[] }> {
    return this.connection.get('/v1/pipelines');
  }

  versions(name: string): Promise<{ versions: PipelineSummary[] }> {
    return this.connection.get(pathOf`/v1/pipelines/${name}/versions`);
  }

  /** The version that a job has. */
  ofJob(id: string): Promise<PipelineReply> {
    return this.connection.get(pathOf`/v1/jobs/${id}/pipeline`);
  }
}
