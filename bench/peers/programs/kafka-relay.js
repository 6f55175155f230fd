// Takes each document to the service and each reply onward, on Millrace's own client, and stores nothing.
import { Brokers } from '../../../dist/index.js';

const [address, name, role] = process.argv.slice(2);
const brokers = new Brokers({ kafka: { brokers: [address] } });

function forward(from, to, idOf) {
  const consuming = {
    broker: 'kafka',
    channels: [`${name}.${from}`],
    group: `${name}.${from}.${role}`,
    onTrouble() {},
  };
  const publish = (message) =>
    brokers.publish('kafka', {
      channel: `${name}.${to}`,
      value: JSON.stringify(JSON.parse(message.value)),
      headers: { 'correlation-id': idOf(message) },
    });
  return brokers.consume(consuming, (messages) => Promise.all(messages.map(publish)));
}

const echoed = (message) => message.header('correlation-id');
if (role === 'service') await forward('requests', 'replies', echoed);
else await Promise.all([forward('in', 'requests', ({ source }) => source), forward('replies', 'out', echoed)]);
process.on('SIGTERM', () => process.exit());
