import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { Problem } from '../../hub/problem.js';
import { everyTenant } from '../../server/auth.js';
import { checked } from '../../server/route.js';
import { isDownload, type Request, requestSchema, type State, secondsOf, viewOf } from './request.js';
import { isDeleted, type Requests } from './requests.js';
import { chosenBy, type On, organisationList, requireMember, uuid, writers } from './router.js';

const listing = z.object({ orgs: organisationList(uuid) });

/** The request, having just passed through these states and no others. */
function through(request: Request, ...passed: State[]): Request {
  const timestamps = Object.fromEntries(passed.map((state) => [state, secondsOf(Date.now())]));
  return { ...request, state: passed.at(-1) as State, timestamps };
}

export function requestRoutes(on: On, requests: Requests): void {
  const read = (body: unknown): Request => ({ id: randomUUID(), ...checked(requestSchema, body, 'the request') });

  on('POST', '/rest/das/requests', 'submit', async ({ body, caller, reply }) => {
    const request = read(body);
    requireMember(caller, request.orgUUID);
    if (isDownload(request.source)) await requests.add(through({ ...request, idInObjectStore: null }, 'NEW'));
    else await requests.add(through(request, 'NEW', 'VALIDATED', 'DOWNLOADED'));
    return reply.status(202).send(request);
  });

  on('POST', '/rest/das/callbacks/uploader', writers, async ({ body, caller, reply }) => {
    const request = read(body);
    requireMember(caller, request.orgUUID);
    if (!request.idInObjectStore) throw new Problem(400, 'invalid', 'the request needs "idInObjectStore"');
    await requests.add(through(request, 'DOWNLOADED'));
    return reply.type('text/plain').send('OK');
  });

  on('POST', '/rest/das/import', 'admin', async ({ body, caller, reply }) => {
    // The id is also that of a record, which may be any organisation's.
    if (!caller.grant.tenants.includes(everyTenant))
      throw new Problem(403, 'tenant', 'this needs a token for all tenants');
    const request = { ...read(body), ...checked(z.object({ id: uuid }), body, 'the request') };
    request.state ??= 'NEW';
    if (!isDownload(request.source) && ['NEW', 'VALIDATED'].includes(request.state)) request.state = 'DOWNLOADED';
    const added = !(await requests.find(request.id)) && (await requests.add({ ...request, imported: true }));
    return reply.status(added ? 201 : 200).send({ message: 'OK' });
  });

  on('GET', '/rest/das/requests', 'read', async ({ query, caller }) => {
    const views = [];
    for await (const page of requests.list(chosenBy(caller, checked(listing, query, 'the query').orgs)))
      views.push(...page.map(viewOf));
    return views;
  });

  for (const method of ['GET', 'DELETE'] as const) {
    on(method, '/rest/das/requests/:id', method === 'GET' ? 'read' : 'submit', async ({ params, caller, reply }) => {
      const record = await requests.find(params.id);
      if (!record || isDeleted(record)) return reply.status(404).send();
      requireMember(caller, record.version.tenant);
      if (method === 'GET') return viewOf(record);
      await requests.delete(record);
      return { message: 'OK' };
    });
  }
}
