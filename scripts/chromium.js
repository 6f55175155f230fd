import { existsSync } from 'node:fs';
import { chromium } from 'playwright-core';

const executablePath = process.env.MILLRACE_CHROMIUM ?? '/usr/bin/chromium';

/** Why the console cannot be driven here, if it cannot. */
export const noChromium = existsSync(executablePath)
  ? undefined
  : `there is no ${executablePath}; install Debian's chromium, or name one in MILLRACE_CHROMIUM`;

export function launchChromium() {
  const off = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'];
  return chromium.launch({ executablePath, args: ['--no-first-run', ...off.map((name) => `--disable-${name}`)] });
}
