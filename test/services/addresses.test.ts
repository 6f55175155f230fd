import { createSocket } from 'node:dgram';
import { expect, onTestFinished, test } from 'vitest';
import { reply, startStub } from '../support/stub.js';
import { echo, runService } from './library.js';

const retry = { attempts: 1 };
const words = (...values) => Buffer.from(values.flatMap((value) => [value >> 8, value & 255]));
const labels = (name) =>
  Buffer.from(
    `${name
      .split('.')
      .map((part) => String.fromCharCode(part.length) + part)
      .join('')}\0`,
  );

/** Answers every SRV question with these records, and every A question with loopback. */
async function startDns(records) {
  const socket = createSocket('udp4');
  socket.on('message', (query, { port, address }) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const type = question.readUInt16BE(question.length - 4);
    const services = records().map(({ priority = 0, port }) =>
      Buffer.concat([words(priority, 0, port), labels('node.test')]),
    );
    const answers = (type === 33 ? services : [Buffer.from([127, 0, 0, 1])]).map((data) =>
      Buffer.concat([words(0xc00c, type, 1, 0, 0, data.length), data]),
    );
    const header = words(query.readUInt16BE(0), 0x8180, 1, answers.length, 0, 0);
    socket.send(Buffer.concat([header, question, ...answers]), port, address);
  });
  await new Promise((resolve) => socket.bind(0, '127.0.0.1', resolve));
  onTestFinished(() => void socket.close());
  return `127.0.0.1:${socket.address().port}`;
}

const task = ({ port }) => ({
  service: '_nlp._tcp.marathon.mesos',
  host: 'nlp.mesos.',
  ip: '127.0.0.1',
  port: `${port}`,
});
const noTask = { service: '', host: '', ip: '', port: '' };

test('calls are spread over the addresses that work', async () => {
  const [first, second, failing, dead] = await Promise.all(
    [echo, echo, () => reply(500), echo].map((handle) => startStub(handle)),
  );
  await dead.stop();
  const url = [dead, failing, first, second].map((stub) => stub.url);
  expect((await runService({ url, retry, concurrency: 8 }, 400)).completed).toBe(400);
  expect(Math.min(first.calls.length, second.calls.length)).toBeGreaterThan(100);
  expect(failing.calls.length).toBeLessThan(50);
});

test('SRV records of the best priority are used', async () => {
  const [first, second, spare] = await Promise.all([1, 2, 3].map(() => startStub(echo)));
  const server = await startDns(() => [first, second, { port: spare.port, priority: 10 }]);
  expect((await runService({ discover: { srv: '_nlp._tcp.test', server }, retry }, 60)).completed).toBe(60);
  expect(Math.min(first.calls.length, second.calls.length)).toBeGreaterThan(5);
  expect(spare.calls).toEqual([]);
});

test('a name with no SRV records ends the run, named, with nothing failed', async () => {
  const server = await startDns(() => []);
  const run = await runService({ discover: { srv: '_nlp._tcp.test', server }, outage: '300ms', retry }, 5);
  expect(run).toMatchObject({ failed: 0, interruption: { message: expect.stringContaining('SRV _nlp._tcp.test') } });
});

test('Mesos-DNS is asked again until it lists a task', async () => {
  const stub = await startStub(echo);
  const dns = await startStub((_call, { calls }) => [calls.length < 3 ? noTask : task(stub)]);
  const run = await runService({ discover: { mesosDns: { url: dns.url, service: 'nlp' } }, retry }, 10);
  expect(run.completed).toBe(10);
  expect(dns.calls[0].path).toBe('/v1/services/_nlp._tcp.marathon.mesos');
});

test('a task that moves is followed', async () => {
  const next = await startStub(echo);
  const first = await startStub((call, { calls }) => {
    if (calls.length === 20) void first.stop();
    return echo(call);
  });
  const dns = await startStub(() => [task(first.calls.length < 20 ? first : next)]);
  const run = await runService({ discover: { mesosDns: { url: dns.url, service: 'nlp' } }, retry }, 100);
  expect(run.completed).toBe(100);
  expect(next.calls.length).toBeGreaterThanOrEqual(80);
});
