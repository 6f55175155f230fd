import { execFileSync, spawnSync } from 'node:child_process';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import timers from 'undici/lib/util/timers.js';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { callWith, failedWith } from './helpers.js';

const hasOpenssl = spawnSync('openssl', ['version']).status === 0;

/** A stub under a certificate of its own making, which also serves as the client's. */
async function startTlsStub(options = {}) {
  const project = createProject();
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem';
  const args = `req -x509 ${key} -out cert.pem -subj /CN=stub -addext subjectAltName=IP:127.0.0.1,DNS:nlp.test`;
  execFileSync('openssl', args.split(' '), { cwd: project.folder, stdio: 'pipe' });
  const pems = { key: project.text('key.pem'), cert: project.text('cert.pem'), ca: project.text('cert.pem') };
  const create = (listener) => createTlsServer({ ...pems, ...options }, listener);
  const stub = await startStub(() => 'safe', { scheme: 'https', create });
  return { stub, ca: project.path('cert.pem'), pems };
}

/** Forwards to one stub, whatever is asked for, and notes what that was. */
async function startProxy(target) {
  const asked = [];
  const note = ({ method, url, headers }) => asked.push([method, url, headers['proxy-authorization']]);
  const to = { host: '127.0.0.1', port: target.port };
  const create = () =>
    createServer((incoming, response) => {
      note(incoming);
      const { method, url: path, headers } = incoming;
      const onReply = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      incoming.pipe(request({ ...to, method, path, headers }, onReply)).on('error', () => response.destroy());
    }).on('connect', (incoming, socket) => {
      note(incoming);
      const upstream = connect(to, () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      socket.pipe(upstream).pipe(socket);
      for (const side of [socket, upstream]) side.on('error', () => {}).on('close', () => socket.destroy());
    });
  const { url } = await startStub(() => {}, { create });
  return { asked, url: url.replace('//', '//me:p%40ss@') };
}

test('a redirect keeps credentials within the origin, and drops them beyond it', async () => {
  const other = await startStub(() => 'there');
  const stub = await startStub(({ path }) =>
    path === '/a' ? reply(308, '', { location: 'b' }) : reply(303, '', { location: `${other.url}/c` }),
  );
  const service = { headers: { authorization: 'Bearer abcdefgh', 'x-custom': 'ours' }, query: { key: 'abcdefgh' } };
  const http = { path: '/a', body: { a: 1 }, headers: { cookie: 'c=1', accept: 'text/plain' } };
  expect((await callWith(stub, { http }, { service })).results).toEqual(['there']);
  expect(stub.calls[1]).toMatchObject({ path: '/b', body: { a: 1 }, headers: { ...service.headers, cookie: 'c=1' } });
  expect(other.calls).toMatchObject([{ method: 'GET', url: '/c', text: '' }]);
  expect(Object.keys(other.calls[0].headers).sort()).toEqual(['accept', 'connection', 'host', 'idempotency-key']);
});

test('endless redirects fail the document', async () => {
  const stub = await startStub(() => reply(302, '', { location: '/' }));
  expect((await callWith(stub, { http: {} })).results).toMatchObject([failedWith('http.302')]);
  expect(stub.calls).toHaveLength(11);
});

test.runIf(hasOpenssl)('an unknown certificate is refused, unless its CA is given or "verify" is off', async () => {
  const { stub, ca } = await startTlsStub();
  for (const tls of [undefined, { ca, servername: 'other.test' }]) {
    const { interruption, failed } = await callWith(stub, { http: {} }, { service: { tls, outage: '100ms' } });
    expect([failed, interruption?.message]).toEqual([0, expect.stringMatching(/certificate.*tls\./)]);
  }
  expect(stub.calls).toEqual([]);
  for (const tls of [{ ca }, { ca, servername: 'nlp.test' }, { verify: false }])
    expect((await callWith(stub, { http: {} }, { service: { tls } })).results).toEqual(['safe']);
});

test.runIf(hasOpenssl)('presents a client certificate, and without one fails no document', async () => {
  const { stub, ca, pems } = await startTlsStub({ requestCert: true });
  const service = { tls: { ca, cert: ca, key: '${env.KEY}' } };
  expect((await callWith(stub, { http: {} }, { service, env: { KEY: pems.key } })).results).toEqual(['safe']);
  const { interruption, failed } = await callWith(stub, { http: {} }, { service: { tls: { ca }, outage: '100ms' } });
  expect([failed, interruption?.message]).toEqual([0, expect.stringMatching(/certificate.*tls\.cert/)]);
});

test('goes through a proxy, with its credentials', async () => {
  const stub = await startStub(({ body }) => body);
  const { asked, url: proxy } = await startProxy(stub);
  expect((await callWith(stub, { http: { path: '/a', body: [1] } }, { service: { proxy } })).results).toEqual([[1]]);
  expect(asked).toEqual([['POST', `${stub.url}/a`, `Basic ${btoa('me:p@ss')}`]]);
});

test.runIf(hasOpenssl)('tunnels TLS through a proxy', async () => {
  const { stub, ca } = await startTlsStub();
  const { asked, url: proxy } = await startProxy(stub);
  expect((await callWith(stub, { http: {} }, { service: { proxy, tls: { ca } } })).results).toEqual(['safe']);
  expect(asked).toEqual([['CONNECT', `127.0.0.1:${stub.port}`, `Basic ${btoa('me:p@ss')}`]]);
  expect(stub.calls[0].headers).not.toHaveProperty('proxy-authorization');
  await stub.stop();
});

test('a proxy that refuses its credentials, or is away, fails no document', async () => {
  const stub = await startStub(() => ({}));
  const proxy = await startStub(() => reply(407));
  const service = { proxy: proxy.url, outage: '100ms' };
  const refused = await callWith(stub, { http: {} }, { service });
  expect([refused.failed, refused.interruption?.message]).toEqual([0, expect.stringContaining('407')]);
  await proxy.stop();
  const away = await callWith(stub, { http: {} }, { service });
  expect([away.failed, away.interruption?.message]).toEqual([0, expect.stringContaining(`127.0.0.1:${proxy.port}`)]);
  expect(stub.calls).toEqual([]);
});

test.each([false, true])(
  'undici cuts no wait of 20 minutes, for the head or within the body (proxy: %s)',
  async (viaProxy) => {
    const passTwentyMinutes = async () => {
      for (let minute = 0; minute <= 20; minute++) {
        await new Promise((resolve) => setTimeout(resolve, 2));
        timers.tick(60_000);
      }
    };
    const stub = await startStub(async ({ response }) => {
      await passTwentyMinutes();
      response.write('at ');
      await passTwentyMinutes();
      response.end('last');
    });
    const service = { proxy: viaProxy && (await startProxy(stub)).url };
    expect((await callWith(stub, { http: {}, timeout: '1h' }, { service })).results).toEqual(['at last']);
    expect(stub.calls).toHaveLength(1);
  },
);
