import { hash } from 'node:crypto';
import type { Hub } from '../../hub/hub.js';
import type { Version } from '../../hub/pipelines.js';
import { Problem } from '../../hub/problem.js';
import { measure } from '../../value/measure.js';
import { stringify } from '../../value/stringify.js';
import { allTasks, asJson, objectOf, type Workflow } from './definition/model.js';
import { Invalid, readWorkflow } from './definition/validate.js';
import { payloadBytesMax, tooLarge } from './expression/template.js';
import { type Metadata, unstamped } from './metadata.js';
import { type Bound, type StartRequest, unitOf } from './plan/unit.js';
import { dialect, inputOfStart, labels, pipelineNameOf } from './run.js';

const depthMax = 1000;

/** Starts runs. A definition with all that it refers to is one version of a pipeline. */
export class Starter {
  constructor(
    private readonly hub: Hub,
    private readonly metadata: Metadata,
  ) {}

  /** Gives the run's id once it is on disk. Throws a Problem or a Fault. */
  async start(tenant: string, request: StartRequest, more: Record<string, string> = {}): Promise<string> {
    const { name, version: number, workflowDef, trusted = false, onceAs, ...start } = request;
    const { correlationId, parent, priority, depth = 0 } = start;
    if (!name && !workflowDef) throw new Invalid([{ path: 'name', message: 'Workflow name cannot be null or empty' }]);
    if (depth > depthMax) throw new Problem(400, 'limit.depth', `workflows may be nested ${depthMax} deep`);
    const version = workflowDef
      ? await this.#bind(tenant, readWorkflow(workflowDef), trusted)
      : await this.versionOf(tenant, name as string, number);
    const { inputTemplate } = unitOf(version)?.workflow ?? {};
    const input = inputOfStart({ ...start, input: { ...inputTemplate, ...start.input } });
    const bytes = measure(objectOf(input.input));
    if (bytes > payloadBytesMax) throw tooLarge();
    const own = {
      ...(correlationId !== undefined && { [labels.correlationId]: correlationId }),
      ...(parent && { [labels.parent]: parent.workflowId }),
      ...more,
    };
    const particulars = { priority: priority || undefined, labels: Object.keys(own).length > 0 ? own : undefined };
    return (await this.hub.submit(version, { input, bytes, particulars, idempotencyKey: onceAs })).key;
  }

  versionOf(tenant: string, name: string, number?: number): Promise<Version> {
    const bind = async () => this.#bind(tenant, await this.metadata.workflow(tenant, name, number), true);
    return this.metadata.cached(['version', tenant, name, number], bind);
  }

  async #bind(tenant: string, workflow: Workflow, trusted: boolean): Promise<Version> {
    const { metadata } = this;
    for (const { name, taskDefinition } of trusted ? allTasks(workflow.tasks) : [])
      if (taskDefinition) await metadata.noteInlineLimits(tenant, name, taskDefinition);
    const context = asJson({ ...(await metadata.referredBy(tenant, workflow.tasks)), trusted } satisfies Bound);
    const written = {
      name: pipelineNameOf(workflow.name),
      dialect,
      source: stringify(unstamped(workflow)),
      context,
    };
    const register = async () => (await this.hub.pipelines.register(tenant, written, true)).version;
    return metadata.cached(['bound', tenant, hash('sha256', written.source + stringify(context))], register, true);
  }
}
