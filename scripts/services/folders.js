import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const checkoutFolder = fileURLToPath(new URL('../../.services', import.meta.url));

export const installFolder = resolve(process.env.MILLRACE_SERVICES_DIR || checkoutFolder);
