// Preloaded into what makes the fixtures, so that their timers are overdue whenever they are opened.
const { now } = Date;
const shift = Number(process.env.MILLRACE_CLOCK_SHIFT_MS);
Date.now = () => now() + shift;
