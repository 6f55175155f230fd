// The JSON that Document Workers exchange, as `read.ts` gives it: with no null members.

export type FieldValueData = { data: string; encoding?: 'utf8' | 'base64' | 'storage_ref' | 'local_ref' };
export type FieldsData = Record<string, FieldValueData[]>;
export type FailureData = { failureId?: string; failureMessage?: string; failureStack?: string };

export type DocumentData = {
  reference?: string;
  fields?: FieldsData;
  failures?: FailureData[];
  subdocuments?: DocumentData[];
};

export type ChangeData = {
  setReference?: { value?: string };
  addFields?: FieldsData;
  /** Null removes the field. */
  setFields?: Record<string, FieldValueData[] | null>;
  removeFields?: string[];
  addFailure?: FailureData;
  setFailures?: FailureData[];
  addSubdocument?: DocumentData;
  insertSubdocument?: { index: number; subdocument?: DocumentData };
  updateSubdocument?: { index: number; reference?: string; changes?: ChangeData[] };
  removeSubdocument?: { index: number; reference?: string };
};

export type ChangeLogEntry = { name?: string; changes?: ChangeData[] };
export type ScriptData = { name?: string; script?: string; storageRef?: string; url?: string; engine?: 'GRAAL_JS' };
export type CustomData = Record<string, string>;

/** A request or a response of the composite form. */
export type CompositeMessage = {
  document?: DocumentData;
  changeLog?: ChangeLogEntry[];
  customData?: CustomData;
  scripts?: ScriptData[];
};

export type EnrichmentRequest = { fields?: FieldsData; customData?: CustomData };
export type FieldChange = { action?: 'add' | 'replace'; values?: FieldValueData[] };
export type EnrichmentResponse = { fieldChanges?: Record<string, FieldChange>; failures?: FailureData[] };

export type Form = 'enrichment' | 'composite';

/** Where a reply goes, if a script or the worker chose. Null is nowhere. */
export type QueueChoice = string | null | undefined;

/** A field's values. Names are arbitrary, so an inherited member is no field. */
export function valuesOf(document: DocumentData | undefined, name: string): FieldValueData[] | undefined {
  return (document?.fields && Object.hasOwn(document.fields, name) && document.fields[name]) || undefined;
}

export function isEmptyFailure({ failureId, failureMessage, failureStack }: FailureData): boolean {
  return (failureId ?? failureMessage ?? failureStack) === undefined;
}
