import { defineStep, Fault, z } from 'millrace';

const patterns = {
  email: /[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+/g,
  phone: /\+\d[\d -]{6,16}\d/g,
};

export default defineStep({
  name: 'redact',
  schema: z
    .strictObject({ text: z.string(), kinds: z.array(z.enum(['email', 'phone'])) })
    .describe('Replaces contact details with their kind'),
  build({ text, kinds }, context) {
    const template = context.template(text, ['text']);
    return {
      prepare(scope) {
        const value = template.evaluate(scope);
        if (typeof value !== 'string') throw new Fault('redact', '"text" must be text');
        return value;
      },
      async send(value) {
        const result = kinds.reduce((rest, kind) => rest.replace(patterns[kind], `[${kind}]`), value);
        return { type: 'output', result };
      },
    };
  },
});
