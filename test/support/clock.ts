import { onTestFinished, vi } from 'vitest';
import { systemClock } from '../../src/services/clock.js';

/**
 * Gives a function that puts the engine's clock forward, so that a deadline passes when the test says and not before.
 * It reaches what is imported from `src`, and not the built library.
 */
export function skippableClock() {
  const after = systemClock.after.bind({ ...systemClock });
  const timers = new Set();
  let skippedMs = 0;
  const now = () => Date.now() + skippedMs;
  function arm(timer) {
    timer.cancel?.();
    timer.cancel = after(timer.at - now(), () => timers.delete(timer) && timer.callback());
  }
  const spies = [
    vi.spyOn(systemClock, 'now').mockImplementation(now),
    vi.spyOn(systemClock, 'after').mockImplementation((ms, callback) => {
      const timer = { at: now() + ms, callback };
      timers.add(timer);
      arm(timer);
      return () => timers.delete(timer) && timer.cancel();
    }),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  return (ms) => {
    skippedMs += ms;
    timers.forEach(arm);
  };
}
