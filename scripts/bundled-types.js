// A bundled library is not installed beside the package, so the declarations that name its types get a copy of them.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const copies = {
  acorn: { from: 'acorn/dist/acorn.d.ts', to: 'acorn/index.d.ts' },
  undici: { from: 'undici/types', to: 'undici' },
};

export function includeBundledTypes() {
  const named = new RegExp(`(?<=from |import\\()(['"])(${Object.keys(copies).join('|')})\\1`, 'g');
  for (const name of readdirSync('dist', { recursive: true }).filter((each) => each.endsWith('.d.ts'))) {
    const text = readFileSync(join('dist', name), 'utf8');
    const changed = text.replace(named, "'#dist/bundled/$2/index.js'");
    if (changed !== text) writeFileSync(join('dist', name), changed);
  }
  for (const { from, to } of Object.values(copies))
    cpSync(join('node_modules', from), join('dist/bundled', to), { recursive: true });
  // They are written for CommonJS, whose imports need no endings.
  writeFileSync('dist/bundled/package.json', '{ "type": "commonjs" }\n');
}
