import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startServer } from '../support/serve.js';
import { allBlocks, blocksOf, commandsOf, inClone, pages, proseOf, textOf } from './pages.js';

const anchorsOf = (page) =>
  Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page) =>
  Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g), ([, path, anchor]) => ({
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));

/** What a page has as code, in blocks of commands and within sentences. */
const codeOf = (page) => [...commandsOf(page), ...Array.from(proseOf(page).matchAll(/`([^`]+)`/g), ([, code]) => code)];

test.each(pages)('the links of %s resolve', (page) => {
  const broken = ({ target, anchor }) =>
    !existsSync(inClone(target)) || (anchor && !anchorsOf(target).includes(anchor));
  expect(linksOf(page).filter(broken)).toEqual([]);
});

test('the README leads to every page', () => {
  const linked = linksOf('README.md').map(({ target }) => target);
  expect(pages.filter((page) => !linked.includes(page))).toEqual(['README.md']);
});

test('every command, option and npm script that a page names exists', async () => {
  const project = createProject();
  const helps = new Map();
  const helpOf = async (words) => {
    if (!helps.has(words)) helps.set(words, (await project.millrace([...words.split(' '), '--help'])).stdout);
    return helps.get(words);
  };
  const { scripts } = JSON.parse(textOf('package.json'));
  for (const code of pages.flatMap(codeOf)) {
    const [, script] = /\bnpm run (?:-s )?(\w+)/.exec(code) ?? [];
    if (script) expect(scripts, code).toHaveProperty(script);
    const [, words, rest] = /(?:^|npx |\| |\()millrace (jobs [a-z]+|[a-z][a-z-]*)(.*)/.exec(code) ?? [];
    if (!words) continue;
    const help = await helpOf(words === 'jobs' ? 'jobs search' : words);
    expect(help, code).toContain(`Usage: millrace ${words} `);
    for (const [flag] of rest.matchAll(/(?<=[ [])--?[a-z][a-z-]*/g))
      expect(help, code).toMatch(new RegExp(` ${flag}[ ,]`));
  }
  expect(helps.size).toBeGreaterThan(10);
});

test('every call that a page names is in the OpenAPI document', async () => {
  const { paths } = await (await startServer()).ok('GET', '/v1/openapi.json');
  const served = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => new RegExp(`^${method} ${path.replace(/\{\w+\}/g, '[^/]+')}$`, 'i')),
  );
  // Anuvaad's routes have a /v1 of their own.
  const named = pages.filter((page) => page !== 'docs/anuvaad.md').flatMap(codeOf);
  const calls = named.flatMap((code) => /^[A-Z]+ \/v1\/[^?\s]+/.exec(code) ?? []);
  expect(calls.length).toBeGreaterThan(20);
  // A table's heading may give only the start of its rows' paths.
  expect(calls.filter((call) => !served.some((route) => route.test(call)))).toEqual(['POST /v1/jobs/{id}']);
});

test.each(allBlocks('json'))('the JSON in $title is an object', ({ code }) => {
  expect(JSON.parse(code)).toBeTypeOf('object');
});

test('a mistake is reported as the page on running shows it', async () => {
  const [shown] = blocksOf('docs/running.md', '');
  const line = shown.split('\n')[1].slice(4);
  const project = createProject({ 'pipeline.yaml': `${'#\n'.repeat(4)}steps:\n  - id: a\n${line}\n` });
  expect((await project.millrace(['check', 'pipeline.yaml'])).stderr).toBe(shown);
});
