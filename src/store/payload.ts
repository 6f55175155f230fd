import { hash } from 'node:crypto';
import { ExactNumber, type Json, type JsonObject, putMember } from '../value/json.js';
import { parse } from '../value/parse.js';
import { stringify, stringifyNatively } from '../value/stringify.js';
import { isBlobKey } from './blobs.js';

/** A value as a store keeps it. */
export interface Payload {
  body: string;
  /** The parts and blobs that it refers to, at any depth. */
  refs: readonly string[];
  /** With its parts. */
  bytes: number;
}

/** Below this, hashing and indexing cost more than a copy. */
const partBytesMin = 4096;
/** A string that starts with this is a part's key; a user's string that does so gets a second one in front. */
const mark = '\u0001';
const printedMark = '"\\u0001';
/** Not as a member's name, nor after an escaped quote within a string. */
const printedReference = /(?<!\\)"\\u0001([\w-]{43})"(?!:)/g;

interface Part {
  key: string;
  refs: string[];
  bytes: number;
  family: number | undefined;
}

/**
 * Turns values into stored text. Each large string, list or object is kept once, by the hash of its content,
 * so a vector that passes through a reply, the cache, a `set` and the output takes the disk space of one.
 */
export class PayloadEncoder {
  /** Spares printing and hashing the very same object again. */
  #shelved = new WeakMap<object, Part>();
  #parts = new Map<string, string>();
  #refs: string[] = [];
  #partBytes = 0;
  #family: number | undefined;
  /** About how much the value just visited adds to its container. */
  #weight = 0;

  /** For when parts may have left the store. */
  forget(): void {
    this.#shelved = new WeakMap();
  }

  /**
   * @param parts Receives, by key, the parts that must be stored with it.
   * @param family The root job that it is for. Only its own earlier parts are sure to be in the store still.
   */
  encode(values: readonly unknown[], parts: Map<string, string>, family?: number): Payload {
    this.#family = family;
    this.#parts = parts;
    this.#refs = [];
    this.#partBytes = 0;
    const visited = this.#visitList(values as Json[]);
    // With no long text to be remembered, the native printer leaves less garbage.
    const body = this.#weight < 1000 ? stringifyNatively(visited) : stringify(visited);
    const refs = this.#refs.length < 2 ? this.#refs : [...new Set(this.#refs)];
    return { body, refs, bytes: body.length + this.#partBytes };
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
    if (known && this.#family !== undefined && known.family === this.#family) return this.#refer(known);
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
      if (key === '$blob' && typeof member === 'string' && isBlobKey(member)) this.#refs.push(member);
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
    return { key, refs: [key, ...innerRefs], bytes: body.length + innerBytes, family: this.#family };
  }

  #refer(part: Part): string {
    for (const ref of part.refs) this.#refs.push(ref);
    this.#partBytes += part.bytes;
    this.#weight = part.key.length;
    return mark + part.key;
  }
}

/** Parts as they were read, so that values which share one share it in memory too. */
export interface Shelf {
  texts: Map<string, string>;
  values: Map<string, Json>;
  /** Every part that was asked for is on it. */
  whole: boolean;
  /** Decoding adds the size of each part that is not yet counted. */
  bytes: number;
  counted: Set<string>;
}

export function shelfOf(): Shelf {
  return { texts: new Map(), values: new Map(), whole: true, bytes: 0, counted: new Set() };
}

/** The keys of the parts that a stored text refers to itself. */
export function usesParts(body: string): string[] {
  return body.includes(printedMark) ? Array.from(body.matchAll(printedReference), ([, key]) => key as string) : [];
}

export function decode(body: string, shelf: Shelf): Json {
  const resolve = (value: Json): Json => {
    if (typeof value === 'string') {
      if (!value.startsWith(mark)) return value;
      const key = value.slice(1);
      return key.startsWith(mark) ? key : partOf(key, shelf);
    }
    if (typeof value !== 'object' || value === null || value instanceof ExactNumber) return value;
    if (Array.isArray(value)) return value.map(resolve);
    for (const key in value) putMember(value, key, resolve(value[key] as Json));
    return value;
  };
  const value = parse(body, Number.POSITIVE_INFINITY);
  return body.includes(printedMark) ? resolve(value) : value;
}

function partOf(key: string, shelf: Shelf): Json {
  const text = shelf.texts.get(key);
  if (text === undefined) throw new Error(`the part ${key} is not in the store`);
  if (!shelf.counted.has(key)) shelf.bytes += text.length;
  shelf.counted.add(key);
  const value = shelf.values.get(key) ?? decode(text, shelf);
  shelf.values.set(key, value);
  return value;
}
