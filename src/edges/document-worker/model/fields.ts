import { type FieldValueData, valuesOf } from '../format.js';
import { type Application, DocumentParts, Part, type Session } from './application.js';
import { List, listOf } from './collections.js';
import type { Document } from './document.js';
import { isErrorLike } from './errors.js';
import { isChanged, type Node } from './node.js';

/** Bytes are stored as base64, an error as its message, null as empty text, and anything else as its text. */
export type FieldInput = string | Uint8Array | number | bigint | boolean | Error | null;

export class Fields extends DocumentParts<Field> {
  /** A snapshot, which includes the empty fields that were merely asked for. */
  [Symbol.iterator](): Iterator<Field> {
    return this.node
      .fieldNames()
      .map((name) => this.get(name))
      .values();
  }

  size(): number {
    return this.node.fieldNames().length;
  }

  get(name: string): Field {
    return new Field(this.session, this.node, String(name));
  }

  reset(): void {
    this.session.state.edit({ op: 'resetFields', node: this.node.id });
  }
}

export class Field extends Part {
  readonly #node: Node;
  readonly #name: string;

  constructor(session: Session, node: Node, name: string) {
    super(session);
    this.#node = node;
    this.#name = name;
    node.fieldEdit(name);
  }

  getName(): string {
    return this.#name;
  }

  getDocument(): Document {
    return this.session.task.documentOf(this.#node);
  }

  add(value: FieldInput): void {
    this.#append(this.#toData(value));
  }

  set(value: FieldInput): void {
    const data = this.#toData(value);
    this.clear();
    this.#append(data);
  }

  addReference(key: string): void {
    this.#append({ data: String(key), encoding: 'storage_ref' });
  }

  setReference(key: string): void {
    this.clear();
    this.addReference(key);
  }

  clear(): void {
    this.session.state.edit({ op: 'clearField', node: this.#node.id, field: this.#name });
  }

  reset(): void {
    this.session.state.edit({ op: 'resetField', node: this.#node.id, field: this.#name });
  }

  hasValues(): boolean {
    const { cleared, added } = this.#node.fieldEdit(this.#name);
    return added.length > 0 || (!cleared && !!valuesOf(this.#node.base, this.#name)?.length);
  }

  hasChanges(): boolean {
    return isChanged(this.#node.fields?.get(this.#name));
  }

  getValues(): FieldValues {
    const values = this.#node.valuesOf(this.#name).map((data) => new FieldValue(this.session, this, data));
    return new FieldValues(values, this);
  }

  /** The inline values that are text, decoded base64 included. */
  getStringValues(): List<string> {
    const texts: string[] = [];
    for (const { data, encoding } of this.#node.valuesOf(this.#name)) {
      if (encoding === 'base64') {
        const { text, valid } = this.session.platform.decode(data);
        if (valid) texts.push(text);
      } else if (encoding !== 'storage_ref') texts.push(data);
    }
    return listOf(texts);
  }

  #append(value: FieldValueData): void {
    this.session.state.edit({ op: 'addValue', node: this.#node.id, field: this.#name, value });
  }

  #toData(value: FieldInput): FieldValueData {
    if (!ArrayBuffer.isView(value)) return { data: String((isErrorLike(value) ? value.message : value) ?? '') };
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return { data: this.session.platform.encode(bytes), encoding: 'base64' };
  }
}

/** A snapshot. */
export class FieldValues extends List<FieldValue> {
  readonly #field: Field;

  constructor(values: FieldValue[], field: Field) {
    super(values);
    this.#field = field;
  }

  getField(): Field {
    return this.#field;
  }

  getApplication(): Application {
    return this.#field.getApplication();
  }
}

export class FieldValue extends Part {
  readonly #field: Field;
  readonly #value: FieldValueData;

  constructor(session: Session, field: Field, value: FieldValueData) {
    super(session);
    this.#field = field;
    this.#value = value;
  }

  getField(): Field {
    return this.#field;
  }

  isReference(): boolean {
    return this.#value.encoding === 'storage_ref';
  }

  getReference(): string {
    if (!this.isReference()) throw new Error('The field value is not a reference');
    return this.#value.data;
  }

  getValue(): Uint8Array {
    return this.session.platform.bytesOf(this.#inline());
  }

  getStringValue(): string {
    const { data, encoding } = this.#inline();
    return encoding === 'base64' ? this.session.platform.decode(data).text : data;
  }

  isStringValue(): boolean {
    const { data, encoding } = this.#inline();
    return encoding !== 'base64' || this.session.platform.decode(data).valid;
  }

  /** The bytes, whether inline or in the store. A script gets a Java `InputStream` instead. */
  openInputStream(): AsyncIterable<Uint8Array> {
    return this.session.platform.open(this.#value);
  }

  #inline(): FieldValueData {
    if (this.isReference()) throw new Error('The field value is a reference; read it with openInputStream()');
    return this.#value;
  }
}
