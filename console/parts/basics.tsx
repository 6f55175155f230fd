import { type ReactNode, useEffect } from 'react';
import { type Loading, path } from '../api.js';
import { number, sentence, shortId, sum, time } from '../format.js';
import { linkTo, usePlace } from '../place.js';

type Children = { children?: ReactNode };

export function Heading({ title, beside, children }: { title: string; beside?: ReactNode } & Children) {
  useEffect(() => {
    document.title = `${title} · Millrace`;
  }, [title]);
  return (
    <div className="heading">
      <h1>{title}</h1>
      {beside}
      <div className="tools">{children}</div>
    </div>
  );
}

export function Card({ title, tools, children }: { title: string; tools?: ReactNode } & Children) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div className="tools">{tools}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string } & Children) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

/** An answer that has gone stale stays in view, below the reason. */
export function Loaded<Reply>({ from, children }: { from: Loading<Reply>; children: (reply: Reply) => ReactNode }) {
  const { data, error, refetch } = from;
  return (
    <>
      {error && (
        <p className="banner failed" role="alert">
          <span>
            {sentence(error.message)}.{data !== undefined && ' This is the last answer that it gave.'}
          </span>
          <button type="button" onClick={() => refetch()}>
            Try again
          </button>
        </p>
      )}
      {data === undefined ? !error && <p className="loading">Loading…</p> : children(data)}
    </>
  );
}

export function Status({ is, children }: { is: string } & Children) {
  return <span className={`status ${is}`}>{children ?? (is === 'timedOut' ? 'timed out' : is)}</span>;
}

export function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={at}>
      {time(at)}
    </time>
  );
}

export function JobLink({ id, children }: { id: string } & Children) {
  return (
    <a className="mono" href={linkTo(path`jobs/${id}`)} title={id}>
      {children ?? shortId(id)}
    </a>
  );
}

export function PipelineLink({ name, version }: { name: string; version?: number | undefined }) {
  return (
    <>
      <a href={linkTo(path`pipelines/${name}`)}>{name}</a>{' '}
      <span className="faint">{version ? `v${version}` : 'run'}</span>
    </>
  );
}

/** A head that starts with # is of numbers. */
export function Table({ heads, children }: { heads: string[] } & Children) {
  return (
    <div className="scrolls">
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head} className={head.startsWith('#') ? 'number' : undefined}>
                {head.replace(/^#/, '')}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Count({ of, href, tone }: { of: number; href?: string; tone?: 'failed' | undefined }) {
  if (of === 0) return <td className="number faint">0</td>;
  return <td className={`number ${tone ?? ''}`}>{href ? <a href={href}>{number(of)}</a> : number(of)}</td>;
}

export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(of)
        .filter(([, value]) => value !== undefined && value !== false)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Progress({ jobs, of }: { jobs: Record<string, number>; of?: number | undefined }) {
  const total = Math.max(of ?? 0, sum(Object.values(jobs)), 1);
  const parts = ['completed', 'dropped', 'cancelled', 'failed', 'paused'].filter((status) => jobs[status]);
  const label = Object.entries(jobs).flatMap(([status, count]) => (count ? `${number(count)} ${status}` : []));
  return (
    <div className="progress" role="img" aria-label={label.join(', ')} title={label.join(', ')}>
      {parts.map((status) => (
        <i key={status} className={status} style={{ width: `${(100 * (jobs[status] ?? 0)) / total}%` }} />
      ))}
    </div>
  );
}

/** Links that set one parameter of the address. */
export function Tabs({ name, of, chosen }: { name: string; of: Record<string, ReactNode>; chosen: string }) {
  const { but } = usePlace();
  return (
    <nav className="tabs" aria-label={sentence(name)}>
      {Object.entries(of).map(([value, label]) => (
        <a key={value} href={but({ [name]: value, after: undefined })} aria-current={value === chosen}>
          {label}
        </a>
      ))}
    </nav>
  );
}

export function Pager({ next }: { next: string | null }) {
  const { get, but } = usePlace();
  if (!next && !get('after')) return null;
  return (
    <nav className="pager" aria-label="Pages">
      {get('after') && <a href={but({ after: undefined })}>First page</a>}
      {next && <a href={but({ after: next })}>Next page</a>}
    </nav>
  );
}
