import type { Database } from './database.js';
import { openSqlite } from './sqlite/database.js';
import type { LockOptions } from './sqlite/lock.js';

export const defaultDataFolder = '.millrace';

export interface StoreSettings {
  /** The data folder. */
  data: string;
}

export function openStore({ data }: StoreSettings, lock: LockOptions): Promise<Database> {
  return openSqlite(data, lock);
}
