import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { isMap, isSeq, parseDocument, stringify } from 'yaml';
import * as z from 'zod';
import { readText } from '../pipeline/load.js';
import { Source } from '../pipeline/source.js';
import { everyTenant, hashOf, newToken, tokenFields } from '../server/auth.js';
import { defaultTenant } from '../store/journal.js';
import { UsageError } from '../value/usage-error.js';

interface TokenFlags {
  role: string;
  tenant?: string[];
  config: string;
  save: boolean;
}

/** Only the token goes to standard output, so that a shell can capture it. */
export async function tokenCommand(
  name: string | undefined,
  { role, tenant, config, save }: TokenFlags,
): Promise<void> {
  const tenants = tenant ?? [role === 'admin' ? everyTenant : defaultTenant];
  const { data, error } = z.object(tokenFields).safeParse({ name: name ?? role, role, tenants });
  if (!data) throw new UsageError(error.issues[0]?.message);
  const token = newToken();
  const entry = { ...data, hash: hashOf(token) };
  if (save) await addToken(config, entry);
  console.error(
    save
      ? `Added its hash to ${config}; a server reads that when it starts. The token is shown only now:`
      : `Add this to the config. The token, below it, is shown only now.\n${stringify({ auth: { tokens: [entry] } })}`,
  );
  console.log(token);
}

async function addToken(file: string, entry: object): Promise<void> {
  const { text } = new Source(file, existsSync(file) ? await readText(file, 'config') : '');
  const document = parseDocument(text);
  if (document.contents !== null && !isMap(document.contents)) throw new UsageError(`${file} does not hold settings`);
  if (!isMap(document.get('auth'))) document.set('auth', document.createNode({}));
  if (!isSeq(document.getIn(['auth', 'tokens']))) document.setIn(['auth', 'tokens'], document.createNode([]));
  document.addIn(['auth', 'tokens'], document.createNode(entry));
  await writeFile(
    file,
    file.endsWith('.json') ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 }),
  );
}
