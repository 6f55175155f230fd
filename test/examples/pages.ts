import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const inClone = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const manual = readdirSync(inClone('docs')).filter((name) => name.endsWith('.md'));
export const pages = ['README.md', 'examples/README.md', ...manual.map((name) => `docs/${name}`)];

export const textOf = (page) => readFileSync(inClone(page), 'utf8');

const fenced = /^```(\w*)\n(.*?)^```/gms;

export const proseOf = (page) => textOf(page).replace(fenced, '');

export const blocksOf = (page, language) =>
  Array.from(textOf(page).matchAll(fenced)).flatMap(([, named, code]) => (named === language ? [code] : []));

/** Every page's blocks in one language, each with a title for its test. */
export const allBlocks = (language) =>
  pages.flatMap((page) =>
    blocksOf(page, language).map((code, index) => ({ page, code, title: `${page} ${index + 1}` })),
  );

/** A page's shell commands, without their comments. An indented line goes on from the one before. */
export const commandsOf = (page) =>
  blocksOf(page, 'sh')
    .flatMap((code) => code.trim().split(/\n(?! )/))
    .map((command) => command.replace(/(?:^|\s+)# .*$/, ''))
    .filter(Boolean);

/** No test calls a host that a page names. */
export const withHostsAt = (text, url) => text.replace(/https?:\/\/[\w.-]+(?::\d+)?/g, url);

/** A value for each variable that a text reads. */
export const variablesOf = (text) =>
  Object.fromEntries(
    Array.from(text.matchAll(/\$\{env\.(\w+)/g), ([, name]) => [name, `whsec_${btoa(name.padEnd(24, '-'))}`]),
  );
