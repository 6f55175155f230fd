import { promisify } from 'node:util';

/** JSON over durable queues, with persistent and confirmed messages, as Millrace sends them. */
export async function openChannel(url) {
  const connection = await (await import('amqplib')).connect(url, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  await channel.prefetch(256);
  const sendToQueue = promisify(channel.sendToQueue).bind(channel);
  const handling = new Set();
  return {
    send: (queue, value, options) =>
      sendToQueue(queue, Buffer.from(JSON.stringify(value)), { persistent: true, ...options }),
    async consume(queue, handle) {
      await channel.assertQueue(queue);
      await channel.purgeQueue(queue);
      await channel.consume(queue, async (message) => {
        const handled = handle(JSON.parse(message.content), message.properties);
        handling.add(handled);
        await handled;
        channel.ack(message);
        handling.delete(handled);
      });
    },
    async close() {
      await Promise.all(handling);
      await connection.close();
    },
  };
}
