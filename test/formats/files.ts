import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { readRecords } from '../../src/formats/read.js';
import { Fault } from '../../src/value/fault.js';

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-formats-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function groupsOf(name, content, options = {}) {
  const path = join(scratchFolder(), 'input');
  writeFileSync(path, content);
  return readRecords({ path, name }, { documentBytes: 8 * 1024 * 1024, ...options });
}

export async function recordsOf(name, content, options = {}) {
  const records = [];
  for await (const group of groupsOf(name, content, options)) records.push(...group.records);
  return records;
}

/** Each record's document or, for a bad one, `line: code`. */
export async function read(name, content, options = {}) {
  return (await recordsOf(name, content, options)).map((record) => {
    try {
      return record.document();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return `${record.line}: ${error.code}`;
    }
  });
}
