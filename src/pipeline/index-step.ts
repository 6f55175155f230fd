import { hash } from 'node:crypto';
import type { ActionNode, Evaluate, Node, Step } from '../core/plan.js';
import type { Work } from '../engine/action.js';
import type { Template } from '../expression/template.js';
import { bulkWork, type Target } from '../steps/index/bulk.js';
import { chunkItems, chunkWork, waitsForEarlier } from '../steps/index/chunks.js';
import { removalWork } from '../steps/index/removal.js';
import type { IndexSettings } from '../steps/index/schema.js';
import { isBlobRef } from '../store/blobs.js';
import { Fault } from '../value/fault.js';
import { describeType, ExactNumber, getMember, isObject, type Json, type JsonObject } from '../value/json.js';
import type { Path } from '../value/path.js';
import type { Scope } from '../value/scope.js';
import { stringify, toText } from '../value/stringify.js';
import { compileCost, findReachableService, retryPolicy } from './actions.js';
import type { Place } from './expressions.js';
import type { StepSettings } from './schema.js';
import type { Unit } from './unit.js';

/** Such an expression costs nothing, and gives a fan-out's children what it gave their parent. */
const plainPath = /^\$\{(?:doc|input|steps)(?:\.\w+)+\}$/;

/** One record is one action. Chunks are a fan-out, so that each is batched, resent and resumed on its own. */
export function compileIndex(unit: Unit, settings: StepSettings, step: Step, at: Path, place: Place): Node<Work> {
  const own = settings.index as IndexSettings;
  const { service, document = '${doc}', documents, bulk } = own;
  const template = (key: string, value: Json) =>
    unit.expressions.template(value, [...at, 'index', key], place, 'error');
  const endpoint = findReachableService(unit, service, [...at, 'index', 'service']);
  checkSettings(unit, settings, own, at, place);

  const name = template('name', own.name);
  const id = own.id === undefined ? undefined : template('id', own.id);
  const target: Evaluate<Target> = (scope) => ({
    index: textOf(name.evaluate(scope), '"name"'),
    id: id ? textOf(id.evaluate(scope), '"id"') : defaultId(scope),
  });
  unit.keys.push((input) => foreseenId(id, input));
  const options = {
    label: unit.stepPrefix + step.id,
    endpoint,
    size: bulk?.size,
    waitMs: bulk?.wait,
    timeoutMs: settings.timeout,
    replyBytes: unit.limits.replyBytes,
  };
  const action = (work: Work): Omit<ActionNode<Work>, keyof Step> => ({
    kind: 'action',
    retry: retryPolicy(settings, endpoint),
    work: { ...work, cost: compileCost(unit, settings, endpoint, at, place) },
  });

  const removal = removalWork(options, target, documents !== undefined);
  unit.removals.push({
    node: { id: step.id, kind: 'action', retry: retryPolicy(settings, endpoint), work: removal },
    ...{ target, reads: [...name.reads, ...(id?.reads ?? [])], defaultsId: !id, called: unit.stepPrefix !== '' },
  });

  if (documents === undefined) {
    const source = template('document', document);
    const record = (scope: Scope) => ({ ...target(scope), source: objectOf(source.evaluate(scope), '"document"') });
    return { ...step, ...action(bulkWork({ ...options, record })) };
  }
  const list = template('documents', documents);
  const inPlace = typeof documents === 'string' && plainPath.test(documents);
  const work = chunkWork(options, (scope) => list.evaluate(scope) as JsonObject[]);
  return {
    ...step,
    kind: 'fan',
    mode: { type: 'forEach' },
    items: (scope) => chunkItems(target(scope), chunksOf(list.evaluate(scope)), inPlace),
    waitsForEarlier,
    concurrency: Number.POSITIVE_INFINITY,
    onItemError: 'fail',
    body: {
      // Its own name keeps the count of chunks apart from that of documents in reports.
      name: `${unit.stepPrefix}chunks`,
      steps: [{ id: step.id, ...action(work) }],
      yields: 'last',
      documentBytesMax: unit.limits.documentBytes,
    },
    pick(scope) {
      // The removal is no part of the result, for `expect` and `warn` either.
      scope.result = (scope.result as Json[]).slice(0, -1);
      return step.pick ? step.pick(scope) : scope.result;
    },
  };
}

function checkSettings({ source }: Unit, settings: StepSettings, own: IndexSettings, at: Path, place: Place): void {
  const refuse = (path: Path, message: string) => source.mistakeInKey([...at, ...path], message);
  if (settings.cache) refuse(['cache'], 'an index step writes, so it is never cached');
  if (settings.batch) refuse(['batch'], 'an index step batches by itself; set "bulk: {size, wait}" within "index"');
  if (own.documents !== undefined && own.document !== undefined) {
    refuse(['index', 'documents'], 'write "document" for one record or "documents" for chunks, not both');
  }
  if (own.documents !== undefined && typeof settings.cost === 'string') {
    refuse(['cost'], 'with "documents", "cost" must be a number, which each chunk costs');
  }
  if (own.id === undefined && place.names.has('item')) {
    refuse(['index'], 'here "index" needs an "id" for each item, such as "${doc.id}/${index}"');
  }
}

/** Where the id needs more than the input to be known, the document's own id stands in for it. */
function foreseenId(id: Template | undefined, input: JsonObject): string | undefined {
  try {
    const foreseeable = id && !id.reads.some(({ path }) => path[0] !== 'doc' && path[0] !== 'input');
    if (foreseeable) return textOf(id.evaluate({ doc: input, input, clock: 0, seed: '' }), '"id"');
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
  }
  const own = getMember(input, 'id') ?? null;
  return own === null ? undefined : toText(own);
}

function defaultId({ doc, input }: Scope): string {
  const own = getMember(doc as JsonObject, 'id') ?? pathOfFile(input) ?? null;
  // Not the document as it is now: services may answer differently the next time.
  return own === null ? hash('sha256', stringify(input ?? null)).slice(0, 32) : textOf(own, 'the document\'s "id"');
}

/** A file is known by its path, so that a new version of it replaces the old. */
function pathOfFile(input: Json | undefined): Json | undefined {
  return isObject(input) && isBlobRef(getMember(input, 'file')) ? getMember(input, 'path') : undefined;
}

function textOf(value: Json | undefined, what: string): string {
  if (typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber) return toText(value);
  throw new Fault('expression', `${what} must be text or a number, not ${describeType(value)}`);
}

function objectOf(value: Json | undefined, what: string): JsonObject {
  if (isObject(value)) return value;
  throw new Fault('expression', `${what} must be an object, not ${describeType(value)}`);
}

function chunksOf(value: Json | undefined): JsonObject[] {
  if (Array.isArray(value)) return value.map((chunk) => objectOf(chunk, 'each of "documents"'));
  throw new Fault('expression', `"documents" must be a list, not ${describeType(value)}`);
}
