import type { Target } from './bulk.js';
import type { Cluster } from './cluster.js';
import { type ServerError, typeOf } from './errors.js';

export interface Finding {
  found?: boolean;
  error?: ServerError | undefined;
}

/** Where an alias's writes go. */
interface Place {
  _index: string;
  routing?: string | undefined;
}

type Aliases = Record<string, { aliases?: Record<string, { is_write_index?: boolean; index_routing?: string }> }>;

/** Finds records by id. Unlike a search, that sees what was written since the last refresh. */
export class Lookup {
  readonly #places = new Map<string, Place | undefined>();

  constructor(private readonly cluster: Cluster) {}

  async find(targets: Target[]): Promise<Finding[]> {
    const findings = await this.#get(targets);
    let moved = false;
    for (const [position, { index }] of targets.entries()) {
      // An alias of several indexes takes writes, but no reads by id.
      if (typeOf(findings[position]?.error) !== 'illegal_argument_exception' || this.#places.has(index)) continue;
      const place = await this.#placeOf(index);
      this.#places.set(index, place);
      moved ||= place !== undefined;
    }
    return moved ? this.#get(targets) : findings;
  }

  async #get(targets: Target[]): Promise<Finding[]> {
    const docs = targets.map(({ index, id }) => ({ _index: index, _id: id, ...this.#places.get(index) }));
    const findings = await this.cluster.ask(
      '/_mget?_source=false&filter_path=docs.found,docs.error.type,docs.error.reason',
      { type: 'application/json', text: JSON.stringify({ docs }) },
      (reply: { docs?: Finding[] }) =>
        Array.isArray(reply.docs) && reply.docs.length === docs.length && reply.docs.every(isFinding)
          ? reply.docs
          : undefined,
    );
    return findings.map((finding) => (typeOf(finding.error) === 'index_not_found_exception' ? {} : finding));
  }

  async #placeOf(name: string): Promise<Place | undefined> {
    const indexes = await this.cluster.ask(`/${encodeURIComponent(name)}/_alias`, undefined, (reply: Aliases) => reply);
    for (const [index, entry] of Object.entries(indexes)) {
      const alias = entry?.aliases?.[name];
      if (alias?.is_write_index) return { _index: index, routing: alias.index_routing };
    }
    return undefined;
  }
}

function isFinding(value: Finding | null): boolean {
  return typeof value?.found === 'boolean' || Boolean(value?.error);
}
