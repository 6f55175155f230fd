import { randomUUID } from 'node:crypto';

const conversionMs = 600;

/** Turns simple HTML into Markdown, slowly, in the shape of docling-serve's asynchronous API. */
export function createConverter() {
  const tasks = new Map();
  const notFound = () => Response.json({ detail: 'Task not found.' }, { status: 404 });
  const describe = (id) => ({ task_id: id, task_status: tasks.get(id).status, task_position: null, task_meta: null });

  return {
    async submit(request) {
      const html = await (await request.formData()).get('files').text();
      const id = randomUUID();
      const task = { status: 'pending', markdown: toMarkdown(html) };
      tasks.set(id, task);
      const become = (status, ms) => setTimeout(() => Object.assign(task, { status }), ms).unref();
      become('started', conversionMs / 4);
      become(task.markdown === '' ? 'failure' : 'success', conversionMs);
      return describe(id);
    },

    poll: (_request, id) => (tasks.has(id) ? describe(id) : notFound()),

    result(_request, id) {
      const task = tasks.get(id);
      if (task?.status !== 'success') return notFound();
      const document = { md_content: task.markdown };
      return { document, status: 'success', processing_time: conversionMs / 1000, timings: {}, errors: [] };
    },
  };
}

function toMarkdown(html) {
  return html
    .replace(/\s+/g, ' ')
    .replace(/<h([1-6])>/g, (_tag, level) => `${'#'.repeat(level)} `)
    .replace(/<\/(?:h[1-6]|p)>/g, '\n\n')
    .replace(/<li>(.*?)<\/li>/g, '- $1\n')
    .replace(/<\/?(?:b|strong)>/g, '**')
    .replace(/<[^>]*>/g, '')
    .trim();
}
