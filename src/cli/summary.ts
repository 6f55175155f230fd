import type { Interruption, Summary } from '../batch/options.js';
import type { StepTally } from '../engine/tally.js';
import { formatDuration } from '../value/duration.js';
import { formatCount, plural, printable } from './terminal.js';

const causesShown = 10;

const remedies: Record<Interruption['kind'], string> = {
  signal: 'Run the same command again to resume.',
  outage: 'When the service works, run the same command again to resume.',
  disk: 'Free some space, then run the same command again to resume.',
  input: 'Mend the input and run the same command again; the calls made so far are reused.',
  output: 'Run the same command again to resume.',
};

export function describeOutcome({ completed, dropped, failed, earlier, ms }: Summary): string {
  const parts = [
    `${formatCount(completed)} completed`,
    dropped > 0 && `${formatCount(dropped)} dropped`,
    `${formatCount(failed)} failed`,
  ];
  return `${parts.filter(Boolean).join(', ')} in ${formatDuration(ms)}${earlier > 0 ? ` (${formatCount(earlier)} done earlier)` : ''}.`;
}

export function describeSteps(steps: StepTally[]): string[] {
  const columns: [string, (step: StepTally) => number, (amount: number) => string][] = [
    ['done', (step) => step.completed, formatCount],
    ['failed', (step) => step.failed, formatCount],
    ['skipped', (step) => step.skipped, formatCount],
    ['calls', (step) => step.calls, formatCount],
    ['retries', (step) => step.retries, formatCount],
    ['reused', (step) => step.reused, formatCount],
    ['per call', (step) => step.callMs / (step.calls || 1), formatDuration],
    ['cost', (step) => step.cost, formatCount],
  ];
  const shown = columns.filter(([, amountOf], index) => index < 2 || steps.some((step) => amountOf(step) > 0));
  if (steps.length === 0) return [];
  const rows = [
    ['step', ...shown.map(([heading]) => heading)],
    ...steps.map((step) => [
      printable(step.step),
      ...shown.map(([, amountOf, format]) => (amountOf(step) > 0 ? format(amountOf(step)) : '-')),
    ]),
  ];
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lines = rows.map(
    (row) =>
      `  ${row.map((cell, column) => (column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column)))).join('  ')}`,
  );
  const cost = steps.reduce((sum, step) => sum + step.cost, 0);
  return cost > 0 ? [...lines, `Total cost: ${formatCount(cost)}`] : lines;
}

export function describeWarnings(steps: StepTally[]): string[] {
  const lines = steps.flatMap(({ step, warnings }) =>
    Array.from(warnings, ([text, count]) => `  ${formatCount(count)} at ${printable(step)}: ${printable(text, 400)}`),
  );
  return lines.length === 0 ? [] : ['Warnings:', ...lines];
}

export function describeFailures({ causes, failedFile, failed }: Summary): string[] {
  const lines = causes.slice(0, causesShown).flatMap(({ count, step, message, first, reply }) => {
    const example = printable(`first at ${first}${reply ? `, with the reply ${reply}` : ''}`, 240);
    return [`  ${formatCount(count)} at ${printable(step)}: ${printable(message, 400)}`, `    ${example}`];
  });
  if (causes.length > causesShown) lines.push(`  and ${plural(causes.length - causesShown, 'other cause')}`);
  // Causes are gathered in input order, which an interrupted run has not finished.
  const unlisted = causes.reduce((left, { count }) => left - count, failed);
  if (unlisted > 0) lines.push(`  and ${formatCount(unlisted)} further on in the input`);
  const remedy = causes.every(({ step }) => step === 'input')
    ? remedies.input
    : `The same command retries ${failed === 1 ? 'it' : 'them'}.`;
  if (failedFile) lines.push(`Wrote ${plural(failed, 'failed document')} to ${printable(failedFile)}. ${remedy}`);
  return causes.length === 0 ? [] : ['Failures by cause:', ...lines];
}

export function describeInterruption({ kind, message }: Interruption): string {
  return `Stopped: ${printable(message)}.\nNothing is lost. ${remedies[kind]}`;
}
