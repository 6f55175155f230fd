import { spawn } from 'node:child_process';

const errorTailLength = 2000;
const running = new Set();

// Everything here is on loopback, where a proxy would only be in the way.
const baseEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(https?|all)_proxy$/i.test(name)),
);

process.on('exit', () => {
  for (const child of running) child.process.kill('SIGKILL');
});

/** Starts a process that will not outlive the harness. `ended` never rejects. */
export function startChild(command, args, { env, ...options } = {}) {
  const spawned = spawn(command, args, {
    stdio: ['ignore', 'ignore', 'pipe'],
    env: { ...baseEnvironment, ...env },
    ...options,
  });
  let errorTail = '';
  spawned.stderr?.setEncoding('utf8').on('data', (text) => {
    errorTail = (errorTail + text).slice(-errorTailLength);
  });
  spawned.on('error', (error) => {
    errorTail += error.message;
  });
  const ended = new Promise((resolve) => {
    spawned.on('close', (status, signal) => {
      running.delete(child);
      resolve({ status, signal, errorTail });
    });
  });
  const child = {
    process: spawned,
    ended,
    isRunning: () => running.has(child),
    stop() {
      spawned.kill('SIGKILL');
      return ended;
    },
  };
  running.add(child);
  return child;
}

export function stopChildren() {
  return Promise.all([...running].map((child) => child.stop()));
}

export function endedBadly(name, { status, signal, errorTail }) {
  return new Error(`${name} ended with ${signal ?? `status ${status}`}\n${errorTail}`);
}
