import type { Environment } from '../../../pipeline/services.js';
import { type Field, HoconError, type Part, type Position } from './syntax.js';

/** A few substitutions that each double the last would otherwise fill the memory. */
const effortMax = 5_000_000;
const chainMax = 100;

/** Numbers and booleans stay text as written, since each key is read as the type that it wants. */
export interface Setting {
  value: string | null | Setting[] | Members;
  at: Position;
}

export type Members = Map<string, Setting>;

/** Applies HOCON's merging, joining and substitution. Throws a HoconError where they have no result. */
export function resolveFields(
  fields: Field[],
  env: Environment,
  onMissing: (at: Position, message: string) => void,
): Members {
  const resolver = new Resolver(flatten(fields, []), env, onMissing);
  return (resolver.lookUp([])?.value as Members | undefined) ?? new Map();
}

/** Each member of a block becomes a field of its own, so that it can refer to its neighbours. */
function flatten(fields: Field[], prefix: string[]): Field[] {
  return fields.flatMap((field) => {
    const path = [...prefix, ...field.path];
    const [part, second] = field.parts;
    if (part?.kind !== 'object' || second || field.appends) return [{ ...field, path }];
    return [{ ...field, path, parts: [{ kind: 'object', fields: [] }] }, ...flatten(part.fields, path)];
  });
}

class Resolver {
  readonly #values = new Map<number, Setting | undefined>();
  readonly #underWay = new Set<number>();
  #effort = 0;

  constructor(
    private readonly fields: Field[],
    private readonly env: Environment,
    private readonly onMissing: (at: Position, message: string) => void,
  ) {}

  /** What the fields before `end` leave at a path. */
  lookUp(path: string[], end = this.fields.length): Setting | undefined {
    let found: Setting | undefined;
    for (const [index, field] of this.fields.slice(0, end).entries()) {
      this.#spend(1, field.at);
      if (!overlap(field.path, path)) continue;
      let setting = this.#valueOf(index);
      if (!setting) continue;
      setting = nest(field.path.slice(path.length), setting);
      for (const key of path.slice(field.path.length)) {
        if (setting && !(setting.value instanceof Map)) found = undefined;
        setting = setting?.value instanceof Map ? setting.value.get(key) : undefined;
      }
      if (setting) found = this.#merge(found, setting);
    }
    return found;
  }

  #valueOf(index: number): Setting | undefined {
    if (this.#values.has(index)) return this.#values.get(index);
    const { path, parts, appends, at } = this.fields[index] as Field;
    if (this.#underWay.has(index) || this.#underWay.size > chainMax)
      throw new HoconError(at, `${path.join('.')}: its substitutions go round in a circle`);
    this.#underWay.add(index);
    const earlier: Part = { kind: 'substitution', path, optional: true, at };
    const value = this.#join(appends ? [earlier, { kind: 'list', elements: [{ parts, at }] }] : parts, at, index);
    this.#underWay.delete(index);
    this.#values.set(index, value);
    return value;
  }

  #join(parts: Part[], at: Position, owner: number): Setting | undefined {
    const values = parts.map((part) => this.#evaluate(part, owner)).filter((value) => value !== undefined);
    if (values.length <= 1) return values[0] === undefined ? undefined : { value: values[0], at };
    for (const value of values) this.#spend(value instanceof Map ? value.size : (value?.length ?? 1), at);
    if (values.every((value) => value === null || typeof value === 'string'))
      return { value: values.map(String).join(''), at };
    const solid = values.filter((value) => typeof value !== 'string' || value.trim() !== '');
    if (solid.every(Array.isArray)) return { value: solid.flat(), at };
    if (!solid.every((value) => value instanceof Map))
      throw new HoconError(at, 'text, lists and blocks cannot be joined to each other');
    return solid.map((value): Setting => ({ value, at })).reduce((under, over) => this.#merge(under, over));
  }

  #evaluate(part: Part, owner: number): Setting['value'] | undefined {
    switch (part.kind) {
      case 'text':
        return part.text === 'null' && !part.quoted ? null : part.text;
      case 'list':
        return part.elements.flatMap(({ parts, at }) => this.#join(parts, at, owner) ?? []);
      case 'object': {
        let whole: Setting | undefined;
        for (const { path, parts, at } of part.fields) {
          const member = this.#join(parts, at, owner);
          if (member) whole = this.#merge(whole, nest(path, member));
        }
        return whole?.value ?? new Map();
      }
      case 'substitution':
        return this.#substitute(part, owner);
    }
  }

  #substitute({ path, optional, at }: Part & { kind: 'substitution' }, owner: number): Setting['value'] | undefined {
    const field = this.fields[owner] as Field;
    // A field that refers to itself means its earlier value.
    const found = this.lookUp(path, overlap(field.path, path) ? owner : undefined);
    if (found) return found.value;
    const name = path.join('.');
    const variable = this.env[name];
    if (typeof variable === 'string') return variable;
    if (optional) return undefined;
    const advice = 'to fill it from each record, put it inside the quotes';
    this.onMissing(at, `${field.path.join('.')}: \${${name}} is neither a key nor an environment variable; ${advice}`);
    return `\${${name}}`;
  }

  #merge(under: Setting | undefined, over: Setting): Setting {
    if (!(under?.value instanceof Map && over.value instanceof Map)) return over;
    this.#spend(under.value.size + over.value.size, over.at);
    const members = new Map(under.value);
    for (const [key, member] of over.value) members.set(key, this.#merge(members.get(key), member));
    return { value: members, at: under.at };
  }

  #spend(effort: number, at: Position): void {
    this.#effort += effort;
    if (this.#effort > effortMax) throw new HoconError(at, 'the configuration grows too large here');
  }
}

function nest(path: string[], setting: Setting): Setting {
  return path.reduceRight((inner, key): Setting => ({ value: new Map([[key, inner]]), at: setting.at }), setting);
}

/** Whether one path lies within the other. */
function overlap(first: string[], second: string[]): boolean {
  return first.every((key, depth) => depth >= second.length || key === second[depth]);
}
