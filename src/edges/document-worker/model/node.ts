import { type DocumentData, type FailureData, type FieldValueData, valuesOf } from '../format.js';

/** What has been done to a list: it may have been cleared, and then added to. */
export interface ListEdit<Element> {
  cleared: boolean;
  added: Element[];
}

/** One document: as the worker received it, and what has been done to it since. */
export class Node {
  reference: string | undefined;
  fields: Map<string, ListEdit<FieldValueData>> | undefined;
  failures: ListEdit<FailureData> | undefined;
  /** Those received and then those added, deleted ones included. */
  readonly children: Node[] = [];
  deleted = false;
  deletedChildren = 0;
  /** Where `childAt` last looked, and how many children before that place are not deleted. */
  #cursor = 0;
  #liveBefore = 0;

  constructor(
    readonly id: number,
    readonly base: DocumentData,
    readonly parent: Node | undefined,
    /** Among its parent's children. */
    readonly position: number,
  ) {
    this.reference = base.reference;
  }

  get receivedCount(): number {
    return this.base.subdocuments?.length ?? 0;
  }

  get childCount(): number {
    return this.children.length - this.deletedChildren;
  }

  /** Counts from the last place asked for, so that a loop which deletes as it goes stays linear. */
  childAt(index: number): Node {
    const { children } = this;
    if (this.deletedChildren === 0) return children[index] as Node;
    while (this.#liveBefore > index) if (!children[--this.#cursor]?.deleted) this.#liveBefore--;
    while (children[this.#cursor]?.deleted || this.#liveBefore < index)
      if (!children[this.#cursor++]?.deleted) this.#liveBefore++;
    return children[this.#cursor] as Node;
  }

  fieldEdit(name: string): ListEdit<FieldValueData> {
    this.fields ??= new Map();
    let edit = this.fields.get(name);
    if (!edit) {
      edit = { cleared: false, added: [] };
      this.fields.set(name, edit);
    }
    return edit;
  }

  fieldNames(): string[] {
    return [...new Set([...Object.keys(this.base.fields ?? {}), ...(this.fields?.keys() ?? [])])];
  }

  valuesOf(name: string): FieldValueData[] {
    return edited(valuesOf(this.base, name), this.fields?.get(name));
  }

  allFailures(): FailureData[] {
    return edited(this.base.failures, this.failures);
  }

  setDeleted(deleted: boolean): void {
    const { parent } = this;
    if (this.deleted === deleted || !parent) return;
    this.deleted = deleted;
    // An added child is gone for good once its parent is reset.
    if (parent.children[this.position] !== this) return;
    const step = deleted ? 1 : -1;
    parent.deletedChildren += step;
    if (this.position < parent.#cursor) parent.#liveBefore -= step;
  }

  reset(): void {
    this.reference = this.base.reference;
    this.fields = this.failures = undefined;
    this.setDeleted(false);
    for (const added of this.children.splice(this.receivedCount)) added.deleted = true;
    for (const child of this.children) child.reset();
    this.deletedChildren = this.#cursor = this.#liveBefore = 0;
  }
}

function edited<Element>(base: Element[] = [], edit: ListEdit<Element> | undefined): Element[] {
  return edit?.cleared ? [...edit.added] : base.concat(edit?.added ?? []);
}

/** Parents before children, depth first. It is live: it meets children added on the way, and skips deleted ones. */
export function* walk(root: Node, descend: boolean): Generator<Node> {
  yield root;
  const open = descend ? [{ node: root, next: 0 }] : [];
  for (let top = open.at(-1); top; top = open.at(-1)) {
    const child = top.node.deleted ? undefined : top.node.children[top.next++];
    if (!child) open.pop();
    else if (!child.deleted) {
      yield child;
      open.push({ node: child, next: 0 });
    }
  }
}

export function isChanged(edit: ListEdit<unknown> | undefined): boolean {
  return edit !== undefined && (edit.cleared || edit.added.length > 0);
}

export function hasChanges(node: Node): boolean {
  return (
    node.deleted ||
    node.reference !== node.base.reference ||
    isChanged(node.failures) ||
    [...(node.fields?.values() ?? [])].some(isChanged) ||
    node.children.some((child) => (child.position < node.receivedCount ? hasChanges(child) : !child.deleted))
  );
}
