import { spawn } from 'node:child_process';
import type { ServeOptions } from '../server/serve.js';
import { serveCommand } from './serve.js';

const opener = { darwin: 'open', win32: 'explorer' }[process.platform as string] ?? 'xdg-open';

export function uiCommand({ open, ...flags }: ServeOptions & { open: boolean }): Promise<void> {
  return serveCommand({ port: 0, ...flags, readOnly: true, logLevel: 'warn' }, (url) => {
    console.log(`The console for ${flags.data} is at ${url}/ until Ctrl-C.`);
    // Without a desktop, the address above is all there is to give.
    if (open && process.stdout.isTTY) spawn(opener, [url], { stdio: 'ignore', detached: true }).on('error', () => {});
  });
}
