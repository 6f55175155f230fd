import { bestMatch } from './words.js';

const topics = {
  billing: 'invoice charged refund card payment vat price',
  delivery: 'parcel courier tracking arrived delivered address shipping',
  repair: 'broken leaks cracked motor warranty spare rattles',
  account: 'password login email account newsletter',
};

/**
 * In the shape of OpenAI's chat API. It sorts the last message by its keywords, and misbehaves as hosted models do:
 * every seventh call is refused, and every fifth answer is cut off.
 */
export function createChat() {
  let calls = 0;
  return async (request) => {
    const { model, messages } = await request.json();
    const call = ++calls;
    if (call % 7 === 0) {
      const error = { type: 'rate_limit_error', message: 'Too many requests' };
      return Response.json({ error }, { status: 429, headers: { 'retry-after': '1' } });
    }
    const text = messages.at(-1).content;
    const answer = JSON.stringify({
      topic: bestMatch(text, topics)?.name ?? 'other',
      urgent: /\b(?:today|urgent|immediately|twice)\b/i.test(text),
    });
    const cutOff = call % 5 === 0;
    const message = { role: 'assistant', content: cutOff ? answer.slice(0, -8) : answer };
    return {
      id: `chatcmpl-${call}`,
      object: 'chat.completion',
      created: Math.floor(Date.now() / 1000),
      model,
      choices: [{ index: 0, message, finish_reason: cutOff ? 'length' : 'stop' }],
    };
  };
}
