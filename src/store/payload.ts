import { hash } from 'node:crypto';
import { ExactNumber, type Json, type JsonObject, putMember } from '../value/json.js';
import { parse } from '../value/parse.js';
import { stringify, stringifyNatively } from '../value/stringify.js';

/** A value as a store keeps it. */
export interface Payload {
  body: string;
  /** A JSON list of the parts and blobs that it refers to, at any depth. */
  refs: string | null;
  /** With its parts. */
  bytes: number;
}

/** Below this, hashing and indexing cost more than a copy. */
const partBytesMin = 4096;
/** A string that starts with this is a part's key; a user's string that does so gets a second one in front. */
const mark = '\u0001';
const printedMark = '"\\u0001';

interface Part {
  key: string;
  refs: string[];
  bytes: number;
}

/**
 * Turns values into stored text and back. Each large string, list or object is kept once, by the hash of its content,
 * so a vector that passes through a reply, the cache, a `set` and the output takes the disk space of one.
 */
export class PayloadCodec {
  /** Spares printing and hashing the very same object again. */
  #shelved = new WeakMap<object, Part>();
  #parts = new Map<string, string>();
  #refs: string[] = [];
  #partBytes = 0;
  /** About how much the value just visited adds to its container. */
  #weight = 0;

  constructor(private readonly readPart: (key: string) => string) {}

  /** For when parts may have left the store. */
  forget(): void {
    this.#shelved = new WeakMap();
  }

  /** @param parts Receives, by key, the parts that must be stored with it. */
  encode(values: readonly unknown[], parts: Map<string, string>): Payload {
    this.#parts = parts;
    this.#refs = [];
    this.#partBytes = 0;
    const visited = this.#visitList(values as Json[]);
    // With no long text to be remembered, the native printer leaves less garbage.
    const body = this.#weight < 1000 ? stringifyNatively(visited) : stringify(visited);
    const refs = this.#refs.length === 0 ? null : JSON.stringify([...new Set(this.#refs)]);
    return { body, refs, bytes: body.length + this.#partBytes };
  }

  /** `loaded` lets the payloads of one job share their parts in memory. */
  decode(body: string, loaded: Map<string, { value: Json; bytes: number }> = new Map()): Json {
    const resolve = (value: Json): Json => {
      if (typeof value === 'string') {
        if (!value.startsWith(mark)) return value;
        const key = value.slice(1);
        if (key.startsWith(mark)) return key;
        let part = loaded.get(key);
        if (!part) {
          const text = this.readPart(key);
          part = { value: this.decode(text, loaded), bytes: text.length };
          loaded.set(key, part);
        }
        return part.value;
      }
      if (typeof value !== 'object' || value === null || value instanceof ExactNumber) return value;
      if (Array.isArray(value)) return value.map(resolve);
      for (const key in value) putMember(value, key, resolve(value[key] as Json));
      return value;
    };
    const value = parse(body, Number.POSITIVE_INFINITY);
    return body.includes(printedMark) ? resolve(value) : value;
  }

  #visit(value: Json): Json {
    if (typeof value === 'string') {
      this.#weight = value.length + 2;
      const escaped = value.charCodeAt(0) === 1 ? mark + value : value;
      return value.length < partBytesMin ? escaped : this.#refer(this.#shelve(escaped, [], 0));
    }
    if (typeof value !== 'object' || value === null || value instanceof ExactNumber) {
      this.#weight = 12;
      return value;
    }
    const known = this.#shelved.get(value);
    if (known) return this.#refer(known);
    const refsBefore = this.#refs.length;
    const bytesBefore = this.#partBytes;
    const visited = Array.isArray(value) ? this.#visitList(value) : this.#visitObject(value);
    if (this.#weight < partBytesMin) return visited;
    const part = this.#shelve(visited, this.#refs.splice(refsBefore), this.#partBytes - bytesBefore);
    this.#partBytes = bytesBefore;
    this.#shelved.set(value, part);
    return this.#refer(part);
  }

  #visitList(list: Json[]): Json[] {
    let copy = list;
    let weight = 2;
    for (let index = 0; index < list.length; index++) {
      const visited = this.#visit(list[index] as Json);
      weight += this.#weight;
      if (visited === list[index]) continue;
      if (copy === list) copy = [...list];
      copy[index] = visited;
    }
    this.#weight = weight;
    return copy;
  }

  #visitObject(object: JsonObject): JsonObject {
    let copy = object;
    let weight = 2;
    for (const key in object) {
      const member = object[key] as Json;
      const visited = this.#visit(member);
      weight += key.length + this.#weight;
      if (key === '$blob' && typeof member === 'string') this.#refs.push(member);
      if (visited === member) continue;
      if (copy === object) copy = { ...object };
      putMember(copy, key, visited);
    }
    this.#weight = weight;
    return copy;
  }

  #shelve(value: Json, innerRefs: string[], innerBytes: number): Part {
    const body = stringify(value);
    const key = hash('sha256', body, 'base64url');
    this.#parts.set(key, body);
    return { key, refs: [key, ...innerRefs], bytes: body.length + innerBytes };
  }

  #refer(part: Part): string {
    for (const ref of part.refs) this.#refs.push(ref);
    this.#partBytes += part.bytes;
    this.#weight = part.key.length;
    return mark + part.key;
  }
}
