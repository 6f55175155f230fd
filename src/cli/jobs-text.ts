import type { Job, JobPage } from '../client/index.js';
import { formatDuration } from '../value/duration.js';
import type { Json } from '../value/json.js';
import { stringifyNatively, toText } from '../value/stringify.js';
import { escapeControls } from './remote.js';
import { formatCount, plural, printable } from './terminal.js';

const cellLengthMax = 200;
const documentLengthMax = 10_000;

type Cell = string | number | undefined;

export function describePage({ jobs, total, totalIsExact, next }: JobPage): { table: string; summary: string } {
  const rows = jobs.map(({ id, pipeline, status, step, createdAt, error }) => [
    ...[id, pipeline, status, step, createdAt],
    error?.message,
  ]);
  const count = `${formatCount(jobs.length)} of ${totalIsExact ? '' : 'more than '}${plural(total, 'job')}`;
  return {
    table: rows.length > 0 ? tableOf([['ID', 'PIPELINE', 'STATUS', 'STEP', 'CREATED', 'ERROR'], ...rows]) : '',
    summary: next ? `${count}; for the next page add --after ${printable(next)}` : count,
  };
}

export function describeJob(job: Job): string {
  const { error } = job;
  const facts: Cell[][] = [
    ['job', job.id],
    ['pipeline', job.version ? `${job.pipeline}, version ${job.version}` : job.pipeline],
    ['status', job.step ? `${job.status} at ${job.step}` : job.status],
    ['awaits', job.awaiting?.join(', ')],
    ['error', error ? `${error.code}: ${error.message}` : undefined],
    ['reply', error?.reply],
    ['reason', job.reason],
    ['external id', job.externalId],
    [
      'labels',
      Object.entries(job.labels)
        .map((pair) => pair.join(':'))
        .join(', ') || undefined,
    ],
    ['batch', job.batch === undefined ? undefined : `${job.batch}, position ${job.position}`],
    ['parent', job.parent],
    ['created', job.createdAt],
    ['ended', job.endedAt],
  ];
  const tasks = job.tasks.map(({ step, attempt, status, ms, error, progress, worker, queue }) => [
    ...[step, attempt, status, ms === undefined ? undefined : formatDuration(ms), worker ?? queue],
    error?.message ?? (progress === undefined ? undefined : toText(progress as Json)),
  ]);
  const document = escapeControls(stringifyNatively(job.document as Json, 2));
  const cut = document.length > documentLengthMax;
  return [
    tableOf(facts.filter(([, value]) => value !== undefined)),
    tableOf([['STEP', 'ATTEMPT', 'STATUS', 'TOOK', 'WHERE', 'NOTE'], ...tasks]),
    cut ? `${document.slice(0, documentLengthMax).toWellFormed()}…\n(--json shows all of it)` : document,
  ].join('\n\n');
}

function tableOf(rows: Cell[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell ?? ''), cellLengthMax)));
  const widths = cells[0]?.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0))) ?? [];
  const lineOf = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => lineOf(row).trimEnd()).join('\n');
}
