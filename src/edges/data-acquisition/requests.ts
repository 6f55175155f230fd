import { Callbacks } from '../../hub/callbacks.js';
import { tellOrThrow } from '../../hub/control.js';
import type { Version } from '../../hub/pipelines.js';
import type { JobRecord } from '../../hub/reader.js';
import { allJobs, searchJobs } from '../../hub/search.js';
import { compilePipeline } from '../../pipeline/load.js';
import { Source } from '../../pipeline/source.js';
import type { Server } from '../../server/server.js';
import type { StepKind } from '../../steps/kind.js';
import { isBlobKey } from '../../store/blobs.js';
import { Retention } from '../../store/retention.js';
import type { JsonObject } from '../../value/json.js';
import { stringify } from '../../value/stringify.js';
import { acquiring, acquisitionOf, removalOf, removing, tokenVariable } from './definitions.js';
import { describeDataSet } from './describe.js';
import type { Settings } from './edge.js';
import { modeOf, refuseToStrand } from './mode.js';
import { admitRequest, type Request, sealOf } from './request.js';
import { askTopic, listenForStatus } from './topics.js';

const dialect = 'dataAcquisition';
const deleted = { name: 'deleted', value: 'true' };

/** Requests as jobs of the bundled pipeline, whose external ids are the requests' ids. */
export class Requests {
  readonly #versions = new Map<string, Version>();

  constructor(
    private readonly server: Server,
    readonly settings: Settings,
  ) {
    const { hub, brokers } = server;
    const callbacks = new Callbacks(hub);
    const kinds: StepKind[] = [admitRequest(hub.database.secret), describeDataSet(server)];
    if (settings.kafka) kinds.push(askTopic(brokers, callbacks, listenForStatus(server, callbacks, settings.kafka)));
    server.beforeStart.push(() => refuseToStrand(hub, dialect, settings));
    hub.pipelines.dialects.set(dialect, ({ name, source }, tenant) =>
      compilePipeline(new Source(`${name}.json`, source), '.', {
        ...{ ...server.loading, tenant, kinds, env: { [tokenVariable]: settings.http?.token } },
        callbackUrl: (seed) => `${server.url}/rest/das/callbacks/*?attempt=${callbacks.tokenOf(seed)}`,
      }),
    );
  }

  /** Its work goes on from its `state`. Gives false if the organisation has a request with that id already. */
  async add(request: Request): Promise<boolean> {
    const { id, orgUUID, idInObjectStore: key, state } = request;
    const { hub } = this.server;
    const stored = state === 'DOWNLOADED' && !this.settings.http && key !== null && isBlobKey(key);
    const input: JsonObject = { ...request, ...(stored && { file: { $blob: key } }) };
    input.seal = sealOf(hub.database.secret, orgUUID, input);
    const version = await this.#version(orgUUID, acquiring, () => acquisitionOf(this.settings, orgUUID));
    const bytes = stringify(input).length;
    return !(await hub.submit(version, { input, bytes, particulars: { externalId: id } })).repeat;
  }

  /** In any organisation, and even if it is deleted. */
  async find(id: string): Promise<JobRecord | undefined> {
    const criteria = { tenants: undefined, pipelines: [acquiring], externalIds: [id] };
    const { jobs } = await searchJobs(this.server.hub, criteria, { limit: 100, oldestFirst: true });
    return (await this.#read(jobs.map((job) => job.id)))[0];
  }

  async *list(tenants: readonly string[] | undefined): AsyncGenerator<JobRecord[]> {
    for await (const rows of allJobs(this.server.hub, { tenants, pipelines: [acquiring] }, 200))
      yield (await this.#read(rows.map(({ key }) => key))).filter((record) => !isDeleted(record));
  }

  /** Work in hand goes on unseen. An outside worker's callbacks are no longer heard, so its job is cancelled. */
  async delete({ id, job }: JobRecord): Promise<void> {
    const { hub } = this.server;
    await tellOrThrow(hub, job.key, { type: 'label', labels: { [deleted.name]: deleted.value } });
    if (this.settings.http) await hub.tell(job.key, { type: 'cancel', reason: 'the request was deleted' });
    await new Retention(hub.database).dropJob(id);
  }

  /** Has the outside downloader delete an object, in a job of its own. Gives whether that was done within `waitMs`. */
  async removeObject(organisation: string, fileId: string, waitMs = 0): Promise<boolean> {
    const { http } = this.settings;
    if (!http || /^\.{0,2}$/.test(fileId)) return false;
    const { hub } = this.server;
    const version = await this.#version(organisation, removing, () => removalOf(http, organisation));
    const { key } = await hub.submit(version, { input: { fileId }, bytes: fileId.length, idempotencyKey: fileId });
    return waitMs > 0 && (await hub.endings.wait(key, waitMs))?.job.end?.status === 'completed';
  }

  async #read(keys: string[]): Promise<JobRecord[]> {
    const { reader, database } = this.server.hub;
    return (await Promise.all(keys.map((key) => reader.read(key)))).filter((record): record is JobRecord => {
      if (!record) return false;
      const { input, created } = record.job;
      return input.id === created.externalId && input.seal === sealOf(database.secret, record.version.tenant, input);
    });
  }

  async #version(tenant: string, name: string, define: () => JsonObject): Promise<Version> {
    const key = `${name} ${tenant}`;
    const known = this.#versions.get(key);
    if (known) return known;
    const written = { name, dialect, source: JSON.stringify(define(), null, 2), context: modeOf(this.settings) };
    const { version } = await this.server.hub.pipelines.register(tenant, written, true);
    this.#versions.set(key, version);
    return version;
  }
}

export function isDeleted({ job }: JobRecord): boolean {
  return job.labels?.[deleted.name] === deleted.value;
}

/** The downloader keeps each object in a folder of its own, and deletes by that folder's name. */
export function fileIdOf(path: string): string {
  return path.split('/').at(-2) ?? path;
}
