import { joined, oneOf, type Query, type Sql, type Steps, sql, storable } from './sql.js';

const hour = 3_600_000;
/** Every amount is added at each grain, so that a long window reads as few rows as a short one. */
const grains = [
  { span: 10_000, keepMs: 2 * hour },
  { span: 300_000, keepMs: 48 * hour },
  { span: hour, keepMs: 32 * 24 * hour },
];
const amountsPerStatement = 200;

export interface Amount {
  pipelineId: number;
  /** Empty for whole jobs. */
  step: string;
  measure: string;
  amount: number;
}

export interface Period {
  from: number;
  to: number;
  /** The length of one point, of which both ends are multiples. */
  everyMs: number;
}

/** Sums over time. They outlast the jobs that they count. */
export class Activity {
  constructor(private readonly database: Sql) {}

  add(amounts: readonly Amount[], at: number, node: number): Promise<void> {
    function* steps(): Steps<void> {
      for (const { span, keepMs } of grains) {
        const values = amounts.map(
          ({ pipelineId, step, measure, amount }) =>
            sql`(${span}, ${at - (at % span)}, ${pipelineId}, ${storable(step)}, ${measure}, ${node}, ${amount})`,
        );
        while (values.length > 0) {
          yield sql`INSERT INTO activity VALUES ${joined(values.splice(0, amountsPerStatement), ', ')}
            ON CONFLICT (span, at, pipeline_id, step, measure, node) DO UPDATE SET amount = activity.amount + excluded.amount`;
        }
        yield sql`DELETE FROM activity WHERE span = ${span} AND at < ${at - keepMs}`;
      }
    }
    return this.database.transaction(steps, { hasty: true });
  }

  /** About when the last amount was added, as finely as that is still known. */
  async latest(pipelineIds: readonly number[]): Promise<number | undefined> {
    for (const { span } of grains) {
      const [row] = await this.database.all<{ at: number }>(
        sql`SELECT at FROM activity WHERE span = ${span} AND pipeline_id ${oneOf(pipelineIds)} ORDER BY at DESC LIMIT 1`,
      );
      if (row) return row.at;
    }
    return undefined;
  }

  ofJobs(pipelineIds: readonly number[], period: Period): Promise<{ at: number; measure: string; amount: number }[]> {
    return this.database.all(sql`SELECT at, measure, sum(amount) AS amount FROM activity
      WHERE ${within(pipelineIds, period)} AND step = '' GROUP BY at, measure`);
  }

  ofSteps(pipelineIds: readonly number[], period: Period): Promise<Omit<Amount, 'pipelineId'>[]> {
    return this.database.all(sql`SELECT step, measure, sum(amount) AS amount FROM activity
      WHERE ${within(pipelineIds, period)} AND step <> '' GROUP BY step, measure`);
  }
}

function within(pipelineIds: readonly number[], { from, to, everyMs }: Period): Query {
  const span = grains.findLast((grain) => everyMs % grain.span === 0)?.span;
  return sql`span = ${span} AND at >= ${from} AND at < ${to} AND pipeline_id ${oneOf(pipelineIds)}`;
}
