import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packageFolder } from '../package.js';
import type { Server } from '../server.js';

const files = {
  '/': ['index.html', 'text/html'],
  '/console/main.js': ['main.js', 'text/javascript'],
  '/console/main.css': ['main.css', 'text/css'],
  '/console/icon.svg': ['icon.svg', 'image/svg+xml'],
} as const;

/** Previews are fetched with the token and shown as `blob:`. No text can become markup, and nothing leaves the origin. */
const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self' blob:",
  'media-src blob:',
  'frame-src blob:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** The console's files hold no data, so they need no token. */
export function consoleRoutes({ app }: Server): void {
  for (const [url, [name, type]] of Object.entries(files)) {
    app.get(url, async (_request, reply) => {
      const bytes = await readFile(join(packageFolder(), 'dist/console', name));
      reply.headers({
        'content-type': `${type}; charset=utf-8`,
        'content-security-policy': policy,
        'x-content-type-options': 'nosniff',
        'referrer-policy': 'same-origin',
        'cache-control': 'no-cache',
      });
      return bytes;
    });
  }
}
