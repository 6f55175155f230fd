import { expect, onTestFinished, test, vi } from 'vitest';
import { ProgressDisplay } from '../../src/cli/progress.js';
import { describeFailures } from '../../src/cli/summary.js';

/** What is written for 100 documents done earlier and 50 more in two seconds, and then a last word. */
function writtenTo(stream) {
  vi.useFakeTimers({ toFake: ['performance'] });
  vi.stubEnv('TERM', 'xterm');
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const written = [];
  const display = new ProgressDisplay({ ...stream, write: (text) => written.push(text) }, false, false);
  const waits = [{ step: 'embed', reason: 'nlp: a free slot', count: 1200 }];
  const progress = { dropped: 0, failed: 0, earlier: 100, total: 1150, totalIsExact: true, waits, services: [] };
  display.update({ ...progress, completed: 100 });
  vi.advanceTimersByTime(2000);
  display.update({ ...progress, completed: 148, failed: 2 });
  display.say('Done.');
  return written;
}

const headline = '148 of 1,150 done, 2 failed, 25/s, 40s left';
const waiting = '1,200 at embed waiting for nlp: a free slot';

test('on a terminal, progress is redrawn in place and then erased', () => {
  const erase = '\r\x1b[2A\x1b[J';
  expect(writtenTo({ isTTY: true, columns: 80 }).slice(1)).toEqual([
    `${erase}\x1b[?7l${headline}\n${waiting}\n\x1b[?7h`,
    `${erase}Done.\n`,
  ]);
});

test('elsewhere, it comes as plain lines', () => {
  expect(writtenTo({})).toEqual([`${headline}; ${waiting}\n`, 'Done.\n']);
});

test('the causes account for every failure, and bad input is not said to be retried', () => {
  const causes = [{ step: 'input', message: 'not valid JSON', count: 2, first: 'docs.jsonl:4' }];
  expect(describeFailures({ causes, failed: 3 }).at(-1)).toContain('and 1 further on');
  expect(describeFailures({ causes, failed: 2, failedFile: 'out.failed.jsonl' }).at(-1)).toContain('Mend the input');
});
