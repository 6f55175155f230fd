import type { JobWrite } from './journal.js';
import { either, oneOf, type Query, rows, type Steps, sql } from './sql.js';

export const bearersOf = (names: string[]): Query =>
  sql`SELECT name, key FROM names JOIN jobs ON id = job_id WHERE name ${oneOf(names)}`;

/**
 * Gives new jobs their names. For each whose name is taken, even by one before it in this commit, gives the key of the
 * job that has it. The table's own key decides, so a commit waits only for one that wants the same name.
 */
export function* claimNames(jobs: readonly JobWrite[]): Steps<Map<number, string>> {
  const wanted = new Map<string, number>();
  for (const { id, names = [] } of jobs) for (const name of names) if (!wanted.has(name)) wanted.set(name, id);
  const claimed = new Set((yield* rows<{ name: string }>(claim(wanted))).map(({ name }) => name));
  const taken = [...wanted.keys()].filter((name) => !claimed.has(name));
  const known = taken.length > 0 ? yield* rows<{ name: string; key: string }>(bearersOf(taken)) : [];

  const bearers = new Map(known.map(({ name, key }) => [name, key]));
  const refused = new Map<number, string>();
  const released: string[] = [];
  const passedOn = new Map<string, number>();
  for (const { id, names = [], placement } of jobs) {
    const bearer = names.map((name) => bearers.get(name)).find((key) => key !== undefined);
    if (bearer !== undefined) refused.set(id, bearer);
    for (const name of names) {
      const first = wanted.get(name) === id;
      if (bearer === undefined) bearers.set(name, placement.key);
      if (bearer === undefined && !first) passedOn.set(name, id);
      if (bearer !== undefined && first && claimed.has(name)) released.push(name);
    }
  }
  // A job that is refused for one name must not keep its other.
  if (released.length > 0) yield sql`DELETE FROM names WHERE name ${oneOf(released)}`;
  if (passedOn.size > 0) yield claim(passedOn);
  return refused;
}

/**
 * Gives the names that were free. It goes in one order, so that nodes do not deadlock, and the update that changes
 * nothing keeps those that were taken from being deleted until their bearers have been read.
 */
function claim(ids: ReadonlyMap<string, number>): Query {
  const given = either(
    sql`SELECT value ->> 0, value ->> 1 FROM json_each(${JSON.stringify([...ids])}) WHERE true`,
    sql`SELECT * FROM unnest(${[...ids.keys()]}::text[], ${[...ids.values()]}::bigint[]) ORDER BY 1`,
  );
  return sql`INSERT INTO names (name, job_id) ${given}
    ON CONFLICT (name) DO UPDATE SET job_id = excluded.job_id WHERE false RETURNING name`;
}
