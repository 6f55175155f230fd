// esbuild makes a chunk for each set of entry points and lazy imports that share a file. That cuts the engine into some
// seventy, and linking them takes a sixth of the time that `millrace run` needs for one document. Here each lazy import
// is made to reach the whole engine, which is loaded by then anyway, so that the engine stays in a few pieces.
import { relative, resolve } from 'node:path';

const engine = ['src/batch/run.ts', 'src/edges/load.ts'];
/** These are used without the engine. */
const standalone =
  /^src\/(?:cli\/(?:submit|jobs|worker)\.ts|formats\/|expression\/|edges\/document-worker\/command\.ts|brokers\/amqp\/)/;

export const fewChunks = {
  name: 'few-chunks',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\.?\/.*\.js$/ }, ({ kind, path, resolveDir }) => {
      const file = relative('.', resolve(resolveDir, path)).replaceAll('\\', '/').replace(/js$/, 'ts');
      if (kind !== 'dynamic-import' || !file.startsWith('src/') || standalone.test(file)) return undefined;
      return { namespace: 'lazy', path: file };
    });
    bundler.onLoad({ namespace: 'lazy', filter: /./ }, ({ path }) => ({
      contents: `${engine.map((file) => `import './${file}';`).join('')} export * from './${path}';`,
      resolveDir: '.',
    }));
  },
};
