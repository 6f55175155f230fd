import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import { Producer, producerSendsChannel, stringSerializers } from '@platformatic/kafka';
import { expect, test } from 'vitest';
import { describeWith } from '../support/servers.js';
import { closedAfter, freshName, gate, kafkaAt, numbers, until } from './support.js';

describeWith('kafka', 'publishing to Kafka', (url) => {
  test('keeps keys, headers, bytes and tombstones, and makes the topic', async () => {
    const { producer, read } = kafkaAt(url);
    const topic = freshName();
    const bytes = Buffer.from([0, 255, 192]);
    await producer.publish({ topic, key: 'é', value: bytes, headers: { ['__proto__']: 'ü', raw: bytes } });
    await producer.publish({ topic, key: 'é', value: null });
    await producer.publish({ topic, key: 'é', value: '' });
    const { records } = read(topic);
    await until(() => expect(records.map(({ value }) => value)).toEqual([bytes, null, Buffer.alloc(0)]));
    expect(records[0]).toMatchObject({ topic, offset: 0n, key: Buffer.from('é') });
    expect([...records[0].headers]).toEqual([
      ['__proto__', Buffer.from('ü')],
      ['raw', bytes],
    ]);
  });

  test('puts a key where Java clients do', async () => {
    const kafka = kafkaAt(url);
    const topic = await kafka.topic({ partitions: 7 });
    // Java's murmur2 of these keys.
    const hashes = { '21': -973932308, foobar: -790332482, abc: 479470107 };
    for (const key in hashes) await kafka.producer.publish({ topic, key, value: key });
    const { records } = kafka.read(topic);
    await until(() => expect(records).toHaveLength(3));
    for (const { key, partition } of records) expect(partition).toBe((hashes[key] & 0x7fffffff) % 7);
  });

  test('gathers concurrent messages into few requests, in order', async () => {
    const kafka = kafkaAt(url);
    const topic = await kafka.topic();
    await kafka.publish(topic, ['0']);
    const acks = [];
    const count = ({ options }) => acks.push(options.acks);
    subscribe(producerSendsChannel.start.name, count);
    await kafka.publish(topic, numbers(19_999, 1));
    unsubscribe(producerSendsChannel.start.name, count);
    expect(acks).toEqual([-1, -1]);
    const reader = kafka.read(topic);
    await until(() => expect(reader.records).toHaveLength(20_000));
    expect(reader.values()).toEqual(numbers(20_000));
  });

  test('refuses a message that is too large for good, and stores its neighbours once', async () => {
    const kafka = kafkaAt(url);
    const topic = await kafka.topic({ partitions: 3, 'max.message.bytes': 2000 });
    const values = numbers(40).with(17, 'x'.repeat(3000));
    const results = await Promise.allSettled(values.map((value) => kafka.producer.publish({ topic, value })));
    expect(results[17].reason).toMatchObject({ code: 'too-large', passing: false });
    expect(results.filter(({ reason }) => reason)).toHaveLength(1);
    const ends = await kafka.admin.listOffsets({
      topics: [{ name: topic, partitions: [0, 1, 2].map((partitionIndex) => ({ partitionIndex, timestamp: -1n })) }],
    });
    expect(ends[0].partitions.reduce((sum, { offset }) => sum + offset, 0n)).toBe(39n);
  });

  test('loses nothing while new partitions get their leaders', async () => {
    const kafka = kafkaAt(url);
    const topic = freshName();
    await kafka.admin.createTopics({ topics: [topic], partitions: 12 });
    await kafka.publish(topic, numbers(120));
    const reader = kafka.read(topic);
    await until(() => expect(new Set(reader.values())).toEqual(new Set(numbers(120))));
  });

  test('refuses an impossible topic for good', async () => {
    const { producer } = kafkaAt(url);
    await expect(producer.publish({ topic: 'no spaces', value: '' })).rejects.toMatchObject({ code: 'refused' });
  });

  for (const compression of ['gzip', 'snappy', 'lz4', 'zstd']) {
    const values = numbers(300)
      .map((number) => number.repeat(500))
      .with(7, 'x'.repeat(5 << 20));

    test(`writes and reads ${compression}`, async () => {
      const kafka = kafkaAt(url, { compression });
      // The first takes the value only if it is compressed, and the broker's Java codec writes the second.
      const [small, recoded] = [
        await kafka.topic({ 'max.message.bytes': 50_000 }),
        await kafka.topic({ 'compression.type': compression, 'max.message.bytes': 8 << 20 }),
      ];
      await kafka.publish(small, ['x'.repeat(200_000)]);
      await kafkaAt(url).publish(recoded, values);
      const [first, second] = [kafka.read(small), kafka.read(recoded)];
      await until(() => expect([first.records.length, second.records.length, second.troubles]).toEqual([1, 300, []]));
      expect(first.values()).toEqual(['x'.repeat(200_000)]);
      expect(second.values()).toEqual(values);
    });
  }
});

describeWith('kafka', 'consuming from Kafka', (url) => {
  test('commits no offset past a batch that is still with the handler', async () => {
    const kafka = kafkaAt(url);
    const [topic, group, slow] = [await kafka.topic(), freshName(), gate()];
    await kafka.publish(topic, numbers(50));
    const reader = kafka.read(topic, { group, batchSize: 10 }, ([{ offset }]) => offset === 20n && slow.opened);
    await until(() => expect(reader.records).toHaveLength(40));
    await until(async () => expect(await kafka.committed(group)).toEqual([20]));
    slow.open();
    await reader.close();
    expect(await kafka.committed(group)).toEqual([50]);

    await kafka.publish(topic, ['next']);
    const successor = kafka.read(topic, { group });
    await until(() => expect(successor.values()).toEqual(['next']));
  });

  test('hands over no more batches than allowed, and leaves the rest to a successor', async () => {
    const kafka = kafkaAt(url);
    const [topic, group, slow] = [await kafka.topic(), freshName(), gate()];
    await kafka.publish(topic, numbers(100));
    let calls = 0;
    const reader = kafka.read(topic, { group, batchSize: 10, batchesInFlight: 3 }, () => ++calls && slow.opened);
    await until(() => expect(calls).toBeGreaterThan(2));
    await sleep(300);
    const closed = reader.close();
    slow.open();
    await closed;
    expect(calls).toBe(3);
    const successor = kafka.read(topic, { group });
    await until(() => expect(successor.values()).toEqual(numbers(70, 30)));
  });

  test('gives a batch again to a handler that threw', async () => {
    const kafka = kafkaAt(url);
    const topic = await kafka.topic();
    await kafka.publish(topic, numbers(3));
    let calls = 0;
    const reader = kafka.read(topic, {}, () => ++calls < 3 && Promise.reject(new Error('disk full')));
    await until(() => expect(reader.values()).toEqual(numbers(3)));
    expect(reader.troubles.filter(({ code }) => code === 'handler').map(({ message }) => message)).toEqual([
      'disk full',
      'disk full',
    ]);
  });

  test('from latest, misses nothing after it was ready: not between runs, nor in a later topic', async () => {
    const kafka = kafkaAt(url);
    const [topic, later, group] = [await kafka.topic(), freshName(), freshName()];
    await kafka.publish(topic, ['old']);
    const first = kafka.read(topic, { group, from: 'latest' });
    await first.ready;
    await first.close();
    await kafka.publish(topic, ['between']);
    const reader = kafka.read([topic, later], { group, from: 'latest' });
    await until(() => expect(reader.values()).toEqual(['between']));
    expect(reader.troubles).toContainEqual(expect.objectContaining({ code: 'missing', passing: true }));
    await kafka.publish(later, ['first']);
    await until(() => expect(reader.values()).toEqual(['between', 'first']));
  });

  test('waits for its only topic, and finds partitions that are added', async () => {
    const kafka = kafkaAt(url);
    const name = freshName();
    const reader = kafka.read(name);
    await reader.ready;
    await kafka.publish(await kafka.topic({ name }), ['a']);
    await until(() => expect(reader.values()).toEqual(['a']));
    await kafka.admin.createPartitions({ topics: [{ name, count: 2, assignments: null }] });
    await until(async () => {
      await kafkaAt(url).publish(name, ['b', 'c']);
      expect(reader.records.map(({ partition }) => partition)).toContain(1);
    });
  });

  test('loses nothing as members come and go', async () => {
    const kafka = kafkaAt(url);
    const [topic, group] = [await kafka.topic({ partitions: 4 }), freshName()];
    let sent = 0;
    const publishUntil = (check) =>
      until(async () => {
        sent += 20;
        await kafka.publish(topic, numbers(20, sent - 20));
        expect(check()).toBe(true);
      });
    const first = kafka.read(topic, { group }, () => sleep(20));
    await publishUntil(() => first.records.length > 0);
    const second = kafka.read(topic, { group }, () => sleep(20));
    await publishUntil(() => second.records.length > 100);
    const partitions = () => new Set(second.records.map(({ partition }) => partition)).size;
    expect(partitions()).toBe(2);
    await first.close();
    await publishUntil(() => partitions() === 4);
    await until(() => expect(new Set([...first.values(), ...second.values()]).size).toBe(sent));
  });

  test('says so when records were deleted before they were read', async () => {
    const kafka = kafkaAt(url);
    const [topic, group] = [await kafka.topic(), freshName()];
    await kafka.publish(topic, ['read']);
    const first = kafka.read(topic, { group });
    await until(() => expect(first.records).toHaveLength(1));
    await first.close();
    await kafka.publish(topic, ['deleted', 'kept']);
    await kafka.admin.deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 2n }] }] });
    const reader = kafka.read(topic, { group });
    await until(() => expect(reader.values()).toEqual(['kept']));
    expect(reader.troubles.map(({ code }) => code)).toContain('skipped');
  });

  test('stores no offset of a deleted topic for the one that takes its name', async () => {
    const kafka = kafkaAt(url);
    const [name, slow] = [await kafka.topic(), gate()];
    await kafka.publish(name, ['a', 'b']);
    let calls = 0;
    const reader = kafka.read(name, {}, () => ++calls && slow.opened);
    await until(() => expect(calls).toBe(1));
    await kafka.admin.deleteTopics({ topics: [name] });
    await until(async () => expect(await kafka.admin.listTopics()).not.toContain(name));
    await kafkaAt(url).publish(await kafka.topic({ name }), ['c', 'd', 'e']);
    slow.open();
    await until(() => expect(reader.values()).toContain('e'));
    expect(new Set(reader.values())).toEqual(new Set('abcde'));
  });

  test('reads a compacted topic, which takes no record without a key', async () => {
    const kafka = kafkaAt(url);
    const topic = await kafka.topic({ 'cleanup.policy': 'compact' });
    const results = await Promise.allSettled(
      ['a', undefined, 'c'].map((key) => kafka.producer.publish({ topic, key, value: String(key) })),
    );
    expect(results.map(({ reason }) => reason?.code)).toEqual([undefined, 'refused', undefined]);
    const reader = kafka.read(topic);
    await until(() => expect(reader.values()).toEqual(['a', 'c']));
  });

  test('leaves out aborted transactions, even one longer than a fetch', async () => {
    const kafka = kafkaAt(url);
    const topic = await kafka.topic();
    const options = { clientId: 'test', bootstrapBrokers: [url], idempotent: true, retryDelay: 100 };
    const producer = closedAfter(new Producer({ ...options, serializers: stringSerializers }));
    const large = 'x'.repeat(700_000);
    for (const [ending, ...values] of [
      ['abort', large, large],
      ['commit', 'a'],
      ['abort', 'y'],
      ['commit', 'b'],
    ]) {
      const transaction = await producer.beginTransaction();
      for (const value of values) await transaction.send({ messages: [{ topic, value }] });
      await transaction[ending]();
    }
    const reader = kafka.read(topic);
    await until(() => expect(reader.values()).toContain('b'));
    expect(reader.values()).toEqual(['a', 'b']);
  });
});
