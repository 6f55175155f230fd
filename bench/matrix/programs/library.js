import { report, settings } from './timed.js';

const { definePipeline, run } = await import(settings.library);
const { pipeline, input, output, db } = settings;

await report(async () => run(await definePipeline(pipeline), { input, output, db }));
