import { startServices } from './services/server.js';

const { url } = await startServices(Number(process.argv[2] ?? 8750));
console.log(`The example services are at ${url}. Ctrl-C stops them.`);
