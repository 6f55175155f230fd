// Bundles the package. Loading its libraries file by file would take half a second at each start.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { includeBundledTypes } from './bundled-types.js';
import { fewChunks } from './few-chunks.js';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** zod's other languages are a third of a megabyte to parse. */
const englishOnly = {
  name: 'english-only',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

/** Node.js scans a CommonJS package that is imported for its exports, and first has to start that scanner. */
const required = {
  name: 'required',
  setup(bundler) {
    bundler.onResolve({ filter: /^(?:better-sqlite3|ipaddr\.js)$/ }, ({ kind, path }) =>
      kind === 'import-statement' ? { namespace: 'required', path } : undefined,
    );
    bundler.onLoad({ namespace: 'required', filter: /./ }, ({ path }) => ({
      contents: `export default require('${path}');`,
    }));
  },
};

const checkTypes = (...flags) =>
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags], { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
checkTypes('--emitDeclarationOnly');
includeBundledTypes();

const { metafile } = await build({
  entryPoints: [
    'cli/main',
    'index',
    'client/index',
    'testing',
    'expression/sandbox/worker',
    'edges/conductor/expression/jq-thread',
    'edges/document-worker/index',
    'steps/extract/reader',
  ].map((entry) => `src/${entry}.ts`),
  outdir: 'dist',
  outbase: 'src',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // Native and WebAssembly packages load files of their own. zod is a dependency for its types alone.
  external: Object.keys(dependencies).filter((name) => name !== 'zod'),
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  plugins: [englishOnly, fewChunks, required],
  metafile: true,
  logLevel: 'warning',
});

// What runs in the sandbox beside Document Workers' scripts is one text that imports nothing.
await build({
  entryPoints: ['src/edges/document-worker/scripts/guest/main.ts'],
  outdir: 'dist',
  outbase: 'src',
  bundle: true,
  globalName: 'guest',
  target: 'es2023',
  minifyWhitespace: true,
  logLevel: 'warning',
});

// The console takes the API's types from the declarations above.
const page = await build({
  entryPoints: ['console/main.tsx', 'console/index.html', 'console/icon.svg'],
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  minify: true,
  metafile: true,
  logLevel: 'warning',
});
checkTypes('--project', 'console');

const bundled = new Set(
  Object.keys({ ...metafile.inputs, ...page.metafile.inputs }).flatMap(
    (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  ),
);
const notices = [...bundled].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `${name} ${version}\n\n${readFileSync(join(folder, licence), 'utf8')}`;
});
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices.join(`\n${'-'.repeat(80)}\n`));
