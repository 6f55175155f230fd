import { type DocumentReply, type FieldsReply, type JobReply, path, useApi } from '../api.js';
import { usePlace } from '../place.js';
import { Card, Loaded, Tabs } from './basics.js';
import { Value } from './value.js';

export function Document({ job, version }: { job: JobReply; version: string }) {
  const { get, but } = usePlace();
  const show = get('show') ?? 'now';
  const once = { everyMs: false, version } as const;
  const own = show === 'now' || show === 'input';
  const target = path`jobs/${job.id}` + (own ? `/document${show === 'input' ? '?input=true' : ''}` : '?tasks=0');
  const content = useApi<DocumentReply & Partial<JobReply>>(target, once);
  const fields = useApi<FieldsReply>(show === 'now' ? path`jobs/${job.id}/fields` : undefined, once).data?.fields;
  const writers = new Map(fields?.map((field) => [field.path, field]));
  const note = (at: string) => {
    const { step, task } = writers.get(at) ?? {};
    const href = but({ task: task?.slice(job.id.length + 1), view: 'changes' });
    return (
      step && (
        <a className="tag note" href={href}>
          by {step}
        </a>
      )
    );
  };
  const tabs = {
    now: job.endedAt ? 'At the end' : 'Now',
    input: 'Input',
    ...((job.output !== undefined || job.documents) && { output: 'Output' }),
    ...(job.notes?.length && { notes: 'Notes' }),
  };
  return (
    <Card title="Document" tools={<Tabs name="show" of={tabs} chosen={show} />}>
      <Loaded from={content}>
        {({ document, output = null, documents, notes = [] }) => (
          <div className="part">
            <Value
              key={show}
              of={own ? document : show === 'notes' ? notes : (documents ?? output)}
              name={own ? 'document' : show}
              note={note}
            />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
