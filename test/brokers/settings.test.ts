import { expect, test } from 'vitest';
import { amqpSettings } from '../../src/brokers/amqp/settings.js';
import { kafkaSettings } from '../../src/brokers/kafka/settings.js';

const brokers = ['localhost:9092', '[::1]:9092'];

test('takes plain settings', () => {
  expect(kafkaSettings.parse({ brokers, tls: true })).toEqual({ brokers, tls: true });
  expect(amqpSettings.parse({ url: 'amqps://a:b@localhost/v' })).toEqual({ url: 'amqps://a:b@localhost/v' });
});

test.each([
  [kafkaSettings, { brokers: [] }],
  [kafkaSettings, { brokers: ['user:hunter2@localhost:9092'] }],
  [kafkaSettings, { brokers: ['localhost:99999'] }],
  [kafkaSettings, { brokers, tls: { authority: 'hunter2.pem' } }],
  [kafkaSettings, { brokers, tls: { key: '-----BEGIN hunter2' } }],
  [kafkaSettings, { brokers, sasl: { mechanism: 'md5', username: 'a', password: 'hunter2' } }],
  [amqpSettings, { url: 'http://a:hunter2@localhost' }],
  [amqpSettings, { url: 'amqp://a:hunter2@localhost', tls: {} }],
])('refuses wrong settings without quoting them (%#)', (schema, settings) => {
  const { error } = schema.safeParse(settings);
  expect(error.issues).not.toEqual([]);
  expect(error.message).not.toContain('hunter2');
});
