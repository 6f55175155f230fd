import type { DocumentData, FailureData, FieldValueData, QueueChoice, ScriptData } from '../format.js';
import { Node } from './node.js';

// A task has two copies of this state, the worker's and its scripts'. They stay equal by passing on their edits.

export type Edit =
  | { op: 'reference'; node: number; value?: string | undefined }
  | { op: 'addValue'; node: number; field: string; value: FieldValueData }
  | { op: 'clearField' | 'resetField'; node: number; field: string }
  | { op: 'addFailure'; node: number; value: FailureData }
  | { op: 'addChild'; node: number; value?: string | undefined }
  | { op: 'clearFailures' | 'resetFailures' | 'resetFields' | 'delete' | 'reset'; node: number }
  | { op: 'customData'; key: string; value?: string | undefined }
  | { op: 'queue'; key: 'success' | 'failure'; value?: QueueChoice }
  | { op: 'addScript'; index: number }
  | { op: 'script'; index: number; value: ScriptData; installed: boolean };

export interface ScriptEntry {
  data: ScriptData;
  installed: boolean;
}

export class TaskState {
  readonly nodes: Node[] = [];
  readonly root: Node;
  readonly scripts: ScriptEntry[];
  /** The response's. */
  readonly customData = new Map<string, string>();
  readonly queues: { success?: QueueChoice; failure?: QueueChoice } = {};
  #unsent: Edit[] = [];

  constructor(document: DocumentData, scripts: ScriptData[]) {
    this.root = this.#addNode(document, undefined);
    this.scripts = scripts.map((data) => ({ data, installed: false }));
  }

  edit(edit: Edit): void {
    this.apply(edit);
    this.#unsent.push(edit);
  }

  /** The edits that the other copy has yet to see. */
  takeEdits(): Edit[] {
    const edits = this.#unsent;
    this.#unsent = [];
    return edits;
  }

  apply(edit: Edit): void {
    if ('node' in edit) this.#applyTo(this.nodes[edit.node] as Node, edit);
    else if (edit.op === 'queue') this.queues[edit.key] = edit.value;
    else if (edit.op === 'addScript') this.scripts.splice(edit.index, 0, { data: {}, installed: false });
    else if (edit.op === 'script')
      Object.assign(this.scripts[edit.index] as ScriptEntry, { data: edit.value, installed: edit.installed });
    else if (edit.value === undefined) this.customData.delete(edit.key);
    else this.customData.set(edit.key, edit.value);
  }

  #applyTo(node: Node, edit: Edit & { node: number }): void {
    switch (edit.op) {
      case 'reference':
        node.reference = edit.value;
        break;
      case 'addValue':
        node.fieldEdit(edit.field).added.push(edit.value);
        break;
      case 'clearField':
      case 'resetField':
        Object.assign(node.fieldEdit(edit.field), { cleared: edit.op === 'clearField', added: [] });
        break;
      case 'resetFields':
        node.fields = undefined;
        break;
      case 'addFailure':
        node.failures ??= { cleared: false, added: [] };
        node.failures.added.push(edit.value);
        break;
      case 'clearFailures':
      case 'resetFailures':
        node.failures = { cleared: edit.op === 'clearFailures' && !!node.base.failures?.length, added: [] };
        break;
      case 'addChild':
        this.#addNode({ reference: edit.value }, node);
        break;
      case 'delete':
        node.setDeleted(true);
        break;
      case 'reset':
        node.reset();
    }
  }

  #addNode(base: DocumentData, parent: Node | undefined): Node {
    const node = new Node(this.nodes.length, base, parent, parent?.children.length ?? 0);
    this.nodes.push(node);
    parent?.children.push(node);
    for (const child of base.subdocuments ?? []) this.#addNode(child, node);
    return node;
  }
}
