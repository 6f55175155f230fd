import { useState } from 'react';
import { type Query, type StatsReplies, useApi, withQuery } from '../api.js';
import { amount, duration, number, time } from '../format.js';
import { usePlace } from '../place.js';
import { Loaded, Tabs } from './basics.js';

type Activity = StatsReplies['activity'];
type Point = Activity['total'];

const windows = { '15m': '15 min', '1h': '1 h', '6h': '6 h', '24h': '24 h', '7d': '7 d', '30d': '30 d' };

export function useWindow() {
  return { window: usePlace().get('window') ?? '15m', orLatest: true };
}

export function WindowTabs() {
  return <Tabs name="window" of={windows} chosen={useWindow().window} />;
}

export function ActivityCharts({ filter }: { filter?: Query }) {
  const activity = useApi<Activity>(withQuery('stats/activity', { ...filter, ...useWindow() }));
  const ended = ({ completed, dropped, failed, cancelled }: Point) => completed + dropped + failed + cancelled;
  return (
    <Loaded from={activity}>
      {(data) => (
        <div className="charts">
          <Chart
            title="Throughput"
            data={data}
            figure={(point) => [number(ended(point)), 'jobs ended']}
            scale={(jobs) => `${amount(jobs / (data.everyMs / 1000))}/s`}
            layers={[['running', ended]]}
          />
          <Chart
            title="Latency"
            data={data}
            figure={({ medianMs, p95Ms }) => [duration(medianMs), p95Ms ? `median · 95% in ${duration(p95Ms)}` : '']}
            scale={duration}
            layers={[
              ['running pale', ({ p95Ms }) => p95Ms ?? 0],
              ['running', ({ medianMs }) => medianMs ?? 0],
            ]}
          />
          <Chart
            title="Failures"
            data={data}
            figure={(point) => [number(point.failed), `${amount((100 * point.failed) / (ended(point) || 1))}% of jobs`]}
            scale={number}
            layers={[['failed', ({ failed }) => failed]]}
          />
        </div>
      )}
    </Loaded>
  );
}

interface ChartProps {
  title: string;
  data: Activity;
  /** The headline and its caption: of the window, or of the point under the pointer. */
  figure(point: Point): [string, string];
  scale(value: number): string;
  /** Back to front, each with its classes. */
  layers: [string, (point: Point) => number][];
}

function Chart({ title, data: { points, total, from, to }, figure, scale, layers }: ChartProps) {
  const [index, setIndex] = useState(-1);
  const pointed = points[index];
  const [headline, caption] = figure(pointed ?? total);
  const peak = Math.max(...layers.flatMap(([, read]) => points.map(read)));
  const bars = (read: (point: Point) => number) =>
    points.map((point, at) =>
      read(point) > 0 ? `M${at + 0.1} 100v-${Math.max(2, (100 * read(point)) / peak)}h.8V100z` : '',
    );
  return (
    <section className="card chart" aria-label={title}>
      <h2>{title}</h2>
      <p>
        <b>{headline}</b> <span className="faint">{caption}</span>
      </p>
      <small className="peak">{pointed ? `at ${time(pointed.at)}` : peak > 0 ? `peak ${scale(peak)}` : 'none'}</small>
      <svg
        role="img"
        aria-label={`${title} over time`}
        viewBox={`0 0 ${points.length} 100`}
        preserveAspectRatio="none"
        onPointerLeave={() => setIndex(-1)}
        onPointerMove={({ currentTarget, clientX }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          setIndex(Math.floor(((clientX - left) / width) * points.length));
        }}
      >
        {pointed && <rect x={index} width={1} height={100} />}
        {layers.map(([classes, read]) => (
          <path key={classes} className={classes} d={bars(read).join('')} />
        ))}
      </svg>
      <small className="axis">
        <span>{time(from)}</span>
        <span>{Date.parse(to) > Date.now() - 30_000 ? 'now' : `${time(to)}; nothing since`}</span>
      </small>
    </section>
  );
}
