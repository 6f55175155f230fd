import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { messageOf } from '../../value/fault.js';
import type { Query } from '../sql.js';

const statementsMax = 500;
/** The connection or the server is gone, has no room, or has become a standby. */
const lostStates = /^(?:08(?!P01)|57P0[1-35]|25P0[34]|25006|53300)/;

/** The database could not be reached, so what was sent to it may or may not have arrived. */
export class Lost extends Error {}

export interface Statement {
  text: string;
  values: unknown[];
}

export function statementOf(query: Query): Statement {
  const values: unknown[] = [];
  const text = query.render('postgres', values);
  return { text, values: values.map((value) => (Array.isArray(value) ? value.map(withoutNul) : withoutNul(value))) };
}

/** PostgreSQL refuses NUL even in a text that is only looked for. */
export function withoutNul<Value>(value: Value): Value | string {
  return typeof value === 'string' && value.includes('\0') ? value.replaceAll('\0', '\ufffd') : value;
}

/** An error of the driver's, as `Lost` unless the server itself refused. */
export function classified(error: unknown): unknown {
  if (error instanceof pg.DatabaseError) {
    // PgBouncer calls all its own troubles a protocol violation. Unlike the server, it names no routine.
    const fromPooler = error.code === '08P01' && error.routine === undefined;
    if (!fromPooler && !lostStates.test(error.code ?? '')) return error;
  }
  return new Lost(messageOf(error) || (error as NodeJS.ErrnoException).code);
}

const names = new Map<string, string>();

/** Statements are sent at once, without waiting for those before them. */
export class Connection {
  readonly id = randomUUID();
  /** Counts its transactions. */
  serial = 0;

  constructor(readonly client: pg.PoolClient) {}

  send<Row>({ text, values }: Statement): Promise<Row[]> {
    if (!names.has(text) && names.size < statementsMax) names.set(text, `m${names.size}`);
    const name = names.get(text);
    return this.#rows(name === undefined ? { text, values } : { name, text, values });
  }

  ask<Row>(query: Query): Promise<Row[]> {
    return this.send(statementOf(query));
  }

  /** Any number of statements with no parameters. */
  async script(text: string): Promise<void> {
    await this.#rows({ text });
  }

  /** Whatever `send` sends goes out in one write. */
  together<Result>(send: () => Result): Result {
    const { stream } = (this.client as unknown as pg.Client).connection;
    stream.cork();
    try {
      return send();
    } finally {
      stream.uncork();
    }
  }

  /** Fails all that is under way. */
  cut(): void {
    (this.client as unknown as pg.Client).connection.stream.destroy(new Error('it does not answer'));
  }

  #rows<Row>(config: pg.QueryConfig): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      this.client.query(config, (error, result) => (error ? reject(classified(error)) : resolve(result.rows)));
    });
  }
}
