import { readFile } from 'node:fs/promises';
import { isWebUrl, objectionToWebhookHeader } from '../../../outbox/webhook.js';
import { DefinitionError, type Mistake, unreadable } from '../../../pipeline/mistakes.js';
import type { Environment } from '../../../pipeline/services.js';
import { messageOf } from '../../../value/fault.js';
import { taskTokens, workflowTokens } from './format.js';
import { type Property, parseProperties } from './properties.js';

const prefix = 'conductor.status-notifier.notification.';

const names = [
  ...['url', 'endpointTask', 'endpointWorkflow', 'subscribedTaskStatuses', 'subscribedWorkflowStatuses'],
  ...['headerPrefer', 'headerPreferValue'],
  // These bound Conductor's delivery, and do not bound ours.
  ...['requestTimeOutMsConnect', 'requestTimeoutMsread', 'requestTimeoutMsConnMgr', 'requestRetryCount'],
  ...['requestRetryCountIntervalMs', 'requestRetryIntervalMs'],
  ...['connectionPoolMaxRequest', 'connectionPoolMaxRequestPerRoute'],
];

export interface NoticeSettings {
  urls: { task: string; workflow: string };
  statuses: { task: string[]; workflow: string[] };
  headers: Record<string, string>;
}

/** As Spring binds a name. An item of a list, `name[0]`, counts as its list. */
function canonical(key: string): string {
  return key.toLowerCase().replace(/[-_]|\[\d+\]$/g, '');
}

/** Gives nothing if the file names no URL. Throws a DefinitionError with its mistakes. */
export async function readNoticeSettings(
  file: string,
  env: Environment,
  warn: (message: string) => void,
): Promise<NoticeSettings | undefined> {
  const sheet = new Sheet(file, await readProperties(file), env);
  const known = names.map((name) => canonical(prefix + name));
  for (const { key, line } of sheet.properties) {
    const unknown =
      canonical(key).startsWith(canonical('conductor.status-notifier.')) && !known.includes(canonical(key));
    if (unknown) warn(`${file}:${line}: there is no property ${key}; it is ignored`);
  }
  const url = sheet.text('url');
  // Joined as Conductor joins them, since receivers are mounted on what that gave.
  const [task, workflow] = ['endpointTask', 'endpointWorkflow'].map((name) => `${url}/${sheet.text(name) ?? 'null'}`);
  if (url && !isWebUrl(url)) sheet.mistake('url', 'must be an http or https URL');
  const statuses = {
    task: sheet.list('subscribedTaskStatuses', taskTokens),
    workflow: sheet.list('subscribedWorkflowStatuses', workflowTokens),
  };
  if (statuses.workflow.length === 0) statuses.workflow = ['COMPLETED', 'TERMINATED'];
  const [name, value] = [sheet.text('headerPrefer'), sheet.text('headerPreferValue')];
  const objection = name && value && objectionToWebhookHeader(name, value);
  if (objection) sheet.mistake('headerPrefer', `cannot be sent: ${objection}`);
  if (sheet.mistakes.length > 0) throw new DefinitionError(sheet.mistakes);
  if (!url) {
    warn(`${file} has no ${prefix}url, so no status webhooks are sent`);
    return undefined;
  }
  const headers = { accept: 'application/json', ...(name && value && { [name]: value }) };
  return { urls: { task: task as string, workflow: workflow as string }, statuses, headers };
}

async function readProperties(file: string): Promise<Property[]> {
  const bytes = await readFile(file).catch((error) => {
    throw unreadable(file, `cannot read the properties (${messageOf(error)})`);
  });
  // Not strictly, as such files are often Latin-1, which does no harm in a comment or in another's property.
  const text = new TextDecoder().decode(bytes);
  if (text.includes('\0')) throw unreadable(file, 'this is not UTF-8 text; save the file as UTF-8');
  return parseProperties(text);
}

/** The notifier's properties in one file. */
class Sheet {
  readonly mistakes: Mistake[] = [];

  constructor(
    private readonly file: string,
    readonly properties: Property[],
    private readonly env: Environment,
  ) {}

  text(name: string): string | undefined {
    const all = this.#find(prefix + name);
    const last = all.at(-1);
    if (!last) return undefined;
    const parts = last.key.endsWith(']') ? all.filter(({ key }) => key.endsWith(']')) : [last];
    const text = parts.map(({ value }) => this.#resolved(value, name, 0).trim()).join();
    if (text.includes('\ufffd')) this.mistake(name, 'is not UTF-8 text; save the file as UTF-8');
    return text;
  }

  list(name: string, allowed: readonly string[]): string[] {
    const items = (this.text(name) ?? '').split(',').flatMap((item) => item.trim() || []);
    for (const item of items) {
      if (!allowed.includes(item)) this.mistake(name, `has no status "${item}"; choose from ${allowed.join(', ')}`);
    }
    return items;
  }

  mistake(name: string, message: string): void {
    const line = this.#find(prefix + name).at(-1)?.line ?? 1;
    this.mistakes.push({ file: this.file, line, column: 1, message: `${name} ${message}` });
  }

  #find(key: string): Property[] {
    return this.properties.filter((each) => canonical(each.key) === canonical(key));
  }

  /** Spring's `${name}` and `${name:default}`, from the environment or another property. */
  #resolved(value: string, name: string, depth: number): string {
    return value.replace(/\$\{([^{}:]+)(?::((?:[^{}]|\{[^{}]*\})*))?\}/g, (written, key: string, fallback?: string) => {
      const variable = this.env[key] ?? this.env[key.toUpperCase().replace(/[.-]/g, '_')];
      if (typeof variable === 'string') return variable;
      const found = this.#find(key).at(-1)?.value ?? fallback;
      if (found !== undefined && depth < 5) return this.#resolved(found, name, depth + 1);
      this.mistake(name, `uses ${written}, which ${found === undefined ? 'is not set' : 'refers to itself'}`);
      return '';
    });
  }
}
