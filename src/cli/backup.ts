import { backUp } from '../store/sqlite/backup.js';
import { plural, printable } from './terminal.js';

export async function backupCommand(target: string, { data }: { data: string }): Promise<void> {
  const { jobs, blobs } = await backUp(data, target);
  console.error(`Copied ${plural(jobs, 'job')} and ${plural(blobs, 'blob')}. To use them: --data ${printable(target)}`);
}
