import { useContext, useState } from 'react';
import type { WebhookReply } from '#dist/server/routes/webhooks.js';
import type { DeliveryReply } from '#dist/server/routes/webhooks-deliveries.js';
import { parse } from '../../src/value/parse.js';
import { path, post, useApi, withQuery } from '../api.js';
import { counted, number, time } from '../format.js';
import { Action, Dialog } from '../parts/action.js';
import {
  Card,
  Count,
  Empty,
  Facts,
  Heading,
  JobLink,
  Loaded,
  Pager,
  Status,
  Table,
  Tabs,
  Time,
} from '../parts/basics.js';
import { Value } from '../parts/value.js';
import { linkTo, usePlace } from '../place.js';
import { Me } from '../session.js';

const replay = (target: string) => () =>
  post<{ count: number }>(`${target}/replay`).then(({ count }) => `Sending ${counted(count, 'event')} again.`);

export function Webhooks() {
  const allowed = useContext(Me).roles.includes('admin');
  const listing = useApi<{ webhooks: WebhookReply[] }>(allowed ? 'webhooks' : undefined);
  return (
    <>
      <Heading title="Webhooks" />
      <Card title="Subscriptions">
        {!allowed && <Empty title="Only an admin sees webhooks">Sign in with a token that has that role.</Empty>}
        {allowed && (
          <Loaded from={listing}>
            {({ webhooks }) =>
              webhooks.length === 0 ? (
                <Empty title="No subscriptions">
                  Add one with <code>POST /v1/webhooks</code>, or under <code>webhooks</code> in the config.
                </Empty>
              ) : (
                <Table heads={['Receiver', 'Events', 'Pipelines', '#Pending', '#Dead']}>
                  {webhooks.map(({ id, url, events, pipelines, pending, dead }) => (
                    <tr key={id}>
                      <td className="clipped">
                        <a href={linkTo(path`webhooks/${id}`)}>{url}</a>
                      </td>
                      <td>{events.join(', ')}</td>
                      <td>{pipelines?.join(', ') ?? 'all'}</td>
                      <Count of={pending} href={linkTo(path`webhooks/${id}`, { status: 'pending' })} />
                      <Count of={dead} href={linkTo(path`webhooks/${id}`, { status: 'dead' })} tone="failed" />
                    </tr>
                  ))}
                </Table>
              )
            }
          </Loaded>
        )}
      </Card>
    </>
  );
}

export function Webhook({ id }: { id: string }) {
  const { all, get } = usePlace();
  const target = path`webhooks/${id}`;
  const page = useApi<{ deliveries: DeliveryReply[]; next: string | null }>(
    withQuery(`${target}/deliveries`, { limit: 50, ...all }),
  );
  const [opened, open] = useState<DeliveryReply>();
  const targetOf = (delivery: DeliveryReply) => target + path`/deliveries/${delivery.id}`;
  return (
    <Loaded from={useApi<WebhookReply>(target)}>
      {({ url, events, pipelines, source, pending, dead }) => (
        <>
          <Heading title={url}>
            {dead > 0 && (
              <Action
                label={`Replay ${counted(dead, 'dead letter')}`}
                needs="admin"
                tone="primary"
                run={replay(target)}
              />
            )}
          </Heading>
          <Facts
            of={{
              Events: events.join(', '),
              Pipelines: pipelines?.join(', ') ?? 'all',
              From: source === 'api' ? 'the API' : 'the config',
              Id: <span className="mono">{id}</span>,
            }}
          />
          <Card
            title="Deliveries"
            tools={
              <Tabs
                name="status"
                chosen={get('status') ?? ''}
                of={{
                  '': 'All',
                  pending: `Pending (${number(pending)})`,
                  dead: `Dead (${number(dead)})`,
                  delivered: 'Delivered',
                }}
              />
            }
          >
            <Loaded from={page}>
              {({ deliveries, next }) => (
                <>
                  {deliveries.length === 0 && <Empty title="No such deliveries" />}
                  {deliveries.length > 0 && (
                    <Table heads={['Event', 'Status', 'Job', '#Attempts', 'Last answer', 'Created', '']}>
                      {deliveries.map((each) => (
                        <tr key={each.id}>
                          <td>
                            <button type="button" className="plain" onClick={() => open(each)}>
                              {each.type}
                            </button>
                          </td>
                          <td>
                            <Status is={each.status} />
                          </td>
                          <td>
                            <JobLink id={each.job} />
                          </td>
                          <Count of={each.attempts} />
                          <td className="clipped" title={each.error}>
                            {each.status === 'delivered' ? each.replyStatus : each.error}
                            {each.nextAttemptAt && <span className="faint"> · next at {time(each.nextAttemptAt)}</span>}
                          </td>
                          <td>
                            <Time at={each.createdAt} />
                          </td>
                          <td>
                            <Action label="Replay" needs="admin" run={replay(targetOf(each))} />
                          </td>
                        </tr>
                      ))}
                    </Table>
                  )}
                  <Pager next={next} />
                </>
              )}
            </Loaded>
          </Card>
          {opened && (
            <Dialog title={opened.type} onClose={() => open(undefined)} closer>
              <Body target={targetOf(opened)} />
            </Dialog>
          )}
        </>
      )}
    </Loaded>
  );
}

function Body({ target }: { target: string }) {
  return (
    <div className="preview">
      <Loaded from={useApi<{ body: string }>(target, { everyMs: false })}>
        {({ body }) => <Value of={parse(body, Number.POSITIVE_INFINITY)} name="event" />}
      </Loaded>
    </div>
  );
}
