import { type FailureData, isEmptyFailure } from '../format.js';
import { DocumentParts, optionalText, Part, type Session } from './application.js';
import { checkIndex } from './collections.js';
import { describeError } from './errors.js';
import { Field, Fields } from './fields.js';
import { hasChanges, isChanged, type Node } from './node.js';
import type { Task } from './task.js';

/** A change log nests three levels for each, and must stay within the nesting limit of JSON. */
const depthMax = 160;

/** Reads reflect the changes made so far. What is absent is null. */
export class Document extends Part {
  constructor(
    session: Session,
    protected readonly node: Node,
  ) {
    super(session);
  }

  getReference(): string | null {
    return this.node.reference ?? null;
  }

  setReference(reference: string | null): void {
    this.session.state.edit({ op: 'reference', node: this.node.id, value: optionalText(reference) });
  }

  resetReference(): void {
    this.setReference(this.node.base.reference ?? null);
  }

  /** Never null: an unknown name gives an empty field. */
  getField(name: string): Field {
    return new Field(this.session, this.node, String(name));
  }

  getFields(): Fields {
    return new Fields(this.session, this.node);
  }

  getFailures(): Failures {
    return new Failures(this.session, this.node);
  }

  addFailure(id: string | null, message: string | null): void {
    this.getFailures().add(id, message);
  }

  getSubdocuments(): Subdocuments {
    return new Subdocuments(this.session, this.node);
  }

  hasSubdocuments(): boolean {
    return this.node.childCount > 0;
  }

  getParentDocument(): Document | null {
    return this.node.parent ? this.session.task.documentOf(this.node.parent) : null;
  }

  getRootDocument(): Document {
    return this.session.task.getDocument();
  }

  getTask(): Task {
    return this.session.task;
  }

  /** The request's. */
  getCustomData(key: string): string | null {
    return this.session.task.getCustomData(key);
  }

  hasChanges(): boolean {
    return hasChanges(this.node);
  }

  /** Back to the document as it was received, subdocuments included. */
  reset(): void {
    this.session.state.edit({ op: 'reset', node: this.node.id });
  }
}

export class Subdocument extends Document {
  delete(): void {
    this.session.state.edit({ op: 'delete', node: this.node.id });
  }

  isDeleted(): boolean {
    return this.node.deleted;
  }
}

/** Live. Deleted children are not counted or indexed. */
export class Subdocuments extends DocumentParts<Subdocument> {
  *[Symbol.iterator](): Iterator<Subdocument> {
    for (const child of this.node.children) if (!child.deleted) yield this.#view(child);
  }

  size(): number {
    return this.node.childCount;
  }

  get(index: number): Subdocument {
    return this.#view(this.node.childAt(checkIndex(index, this.size())));
  }

  add(reference?: string | null): Subdocument {
    let depth = 0;
    for (let above: Node | undefined = this.node; above; above = above.parent) depth++;
    if (depth > depthMax) throw new RangeError(`A subdocument cannot be added more than ${depthMax} levels deep`);
    this.session.state.edit({ op: 'addChild', node: this.node.id, value: optionalText(reference) });
    return this.#view(this.node.children.at(-1) as Node);
  }

  #view(child: Node): Subdocument {
    return this.session.task.documentOf(child) as Subdocument;
  }
}

export class Failures extends DocumentParts<Failure> {
  /** A snapshot. */
  [Symbol.iterator](): Iterator<Failure> {
    return this.node
      .allFailures()
      .map((data) => new Failure(this.session, this.getDocument(), data))
      .values();
  }

  size(): number {
    const { base, failures } = this.node;
    return (failures?.cleared ? 0 : (base.failures?.length ?? 0)) + (failures?.added.length ?? 0);
  }

  /** @param error Gives the failure's stack. */
  add(id: string | null, message: string | null, error?: unknown): void {
    const value: FailureData = {};
    if (id !== null && id !== undefined) value.failureId = String(id);
    if (message !== null && message !== undefined) value.failureMessage = String(message);
    if (error !== null && error !== undefined) value.failureStack = describeError(error).stack;
    if (!isEmptyFailure(value)) this.session.state.edit({ op: 'addFailure', node: this.node.id, value });
  }

  clear(): void {
    this.session.state.edit({ op: 'clearFailures', node: this.node.id });
  }

  reset(): void {
    this.session.state.edit({ op: 'resetFailures', node: this.node.id });
  }

  isChanged(): boolean {
    return isChanged(this.node.failures);
  }
}

export class Failure extends Part {
  readonly #document: Document;
  readonly #data: FailureData;

  constructor(session: Session, document: Document, data: FailureData) {
    super(session);
    this.#document = document;
    this.#data = data;
  }

  getFailureId(): string | null {
    return this.#data.failureId ?? null;
  }

  getFailureMessage(): string | null {
    return this.#data.failureMessage ?? null;
  }

  getFailureStack(): string | null {
    return this.#data.failureStack ?? null;
  }

  getDocument(): Document {
    return this.#document;
  }
}
