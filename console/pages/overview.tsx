import type { ServiceListing } from '#dist/server/routes/services.js';
import { path, post, useApi } from '../api.js';
import { number, time } from '../format.js';
import { Action } from '../parts/action.js';
import { ActivityCharts, WindowTabs } from '../parts/activity.js';
import { Card, Count, Heading, Loaded, Status, Table } from '../parts/basics.js';
import { Failures } from '../parts/failures.js';
import { PipelineTable } from '../parts/pipeline-table.js';

const pauses = { operator: 'Paused by an operator', retryAfter: 'It asked for a pause', outage: 'Outage' };

export function Overview() {
  return (
    <>
      <Heading title="Overview">
        <WindowTabs />
      </Heading>
      <ActivityCharts />
      <PipelineTable />
      <Failures filter={{}} />
      <Services />
      <Queues />
    </>
  );
}

function Services() {
  const listing = useApi<ServiceListing>('services');
  if (!listing.data?.services.length) return null;
  return (
    <Card title="Services">
      <Loaded from={listing}>
        {({ services }) => (
          <Table heads={['Service', 'State', 'Why', '#Calls now', '#Allowed', '#Waiting', 'Limits', '']}>
            {services.map((service) => (
              <Service key={`${service.name} ${service.addresses}`} service={service} />
            ))}
          </Table>
        )}
      </Loaded>
    </Card>
  );
}

function Service({ service }: { service: ServiceListing['services'][number] }) {
  const { name, addresses, paused, inFlight, limit, waiting, waitingFor, concurrency, rates } = service;
  const until = paused?.until && `${paused.by === 'outage' ? 'next try at' : 'until'} ${time(paused.until)}`;
  const why = paused
    ? [pauses[paused.by], until, paused.by !== 'retryAfter' && paused.reason].filter(Boolean).join(' · ')
    : waiting > 0 && waitingFor && `Calls wait for ${waitingFor}`;
  const limits = rates.map(
    ({ limit, per, of }) => `${number(limit)} ${of} per ${per.replace(/^1m$/, 'min').replace(/^1(?=[a-z]+$)/, '')}`,
  );
  const [tone, state] = paused
    ? paused.by === 'outage'
      ? ['failed', 'down']
      : ['paused', 'paused']
    : inFlight + waiting > 0
      ? ['running', 'busy']
      : ['idle', 'idle'];
  const halted = paused?.by === 'operator';
  return (
    <tr>
      <td title={addresses.join('\n')}>{name}</td>
      <td>
        <Status is={tone}>{state}</Status>
      </td>
      <td className="clipped" title={why || undefined}>
        {why}
      </td>
      <Count of={inFlight} />
      <Count of={limit} />
      <Count of={waiting} />
      <td className="faint">
        {[...(concurrency ? [`${number(concurrency)} at once`] : []), ...limits].join(', ') || 'adaptive'}
      </td>
      <td>
        <Action
          label={halted ? 'Resume' : 'Pause'}
          needs="admin"
          run={() =>
            post(path`services/${name}/${halted ? 'resume' : 'pause'}`).then(
              () => `${halted ? 'Resumed' : 'Paused'} ${name}.`,
            )
          }
        />
      </td>
    </tr>
  );
}

function Queues() {
  const { queues = [] } = useApi<{ queues: { queue: string; queued: number; running: number }[] }>('queues').data ?? {};
  if (queues.length === 0) return null;
  return (
    <Card title="Worker queues">
      <Table heads={['Queue', 'State', '#Queued', '#With workers']}>
        {queues.map(({ queue, queued, running }) => (
          <tr key={queue}>
            <td>{queue}</td>
            <td className="clipped">
              <Status is={running > 0 ? 'running' : 'paused'}>{running > 0 ? 'busy' : 'no worker has a task'}</Status>
            </td>
            <Count of={queued} />
            <Count of={running} />
          </tr>
        ))}
      </Table>
    </Card>
  );
}
