import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { edgeKinds } from '../edges/load.js';
import { jsonSchemaOf } from '../pipeline/json-schema.js';
import { builtInKinds } from '../steps/built-in.js';
import { printable } from './terminal.js';

const pipeline = `# yaml-language-server: $schema=./pipeline.schema.json
name: starter

# To call a service, describe it here and add a step like the last one below.
# services:
#   nlp:
#     url: http://127.0.0.1:8000
#     headers: { authorization: "Bearer \${env.NLP_TOKEN}" }

steps:
  - id: empty
    when: \${doc.text.trim() === ''}
    stop: { status: dropped, reason: no text }

  - id: sentences
    chunk: { text: "\${doc.text}", by: sentence }

  - id: summary
    set:
      opening: \${steps.sentences[0].text}
      sentences: \${steps.sentences.length}
    into: summary

  # - id: sentiment
  #   http: { service: nlp, path: /sentiment, body: { text: "\${doc.text}" } }
  #   pick: \${result.label}
  #   into: sentiment
`;

const documents = [
  { id: 1, text: 'A millrace is the channel that carries water to a wheel. A sluice gate sets how much gets through.' },
  { id: 2, text: 'Das Rad dreht sich langsam. Die Steine mahlen trotzdem fein. Am Abend sind die Säcke voll.' },
  { id: 3, text: '水车转起来了。磨坊开始工作。' },
];

export async function initCommand(folder: string): Promise<void> {
  const files = {
    'pipeline.yaml': pipeline,
    'pipeline.schema.json': jsonSchemaOf([...builtInKinds, ...edgeKinds()]),
    'docs.jsonl': documents.map((document) => `${JSON.stringify(document)}\n`).join(''),
    '.gitignore': '.millrace/\n',
  };
  await mkdir(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    const path = join(folder, name);
    console.log((await create(path, text)) ? `Wrote ${printable(path)}` : `Kept ${printable(path)}, which exists`);
  }
  const ignored = await readFile(join(folder, '.gitignore'), 'utf8').catch(() => '');
  if (!ignored.includes('.millrace')) console.log('Add .millrace/ to your .gitignore: it will hold your documents.');
  const where = resolve(folder) === resolve() ? '' : `, in ${printable(folder)}`;
  const launcher = process.env.npm_lifecycle_event === 'npx' ? 'npx ' : '';
  console.log(`\nNext${where}:\n  ${launcher}millrace run pipeline.yaml docs.jsonl -o out.jsonl`);
}

/** False if something is there already. */
async function create(path: string, text: string): Promise<boolean> {
  try {
    await writeFile(path, text, { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
