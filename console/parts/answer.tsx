import { type DocumentReply, path, post, useApi } from '../api.js';
import { Action } from './action.js';
import { Loaded } from './basics.js';
import { Value } from './value.js';

/** Only the pipeline knows what an answer means, so the user sees the value before it is sent. */
export function Answer({ job, signal }: { job: string; signal: string }) {
  const text = 'The waiting step gets this value as its result, and the pipeline decides what follows.';
  return ['Approve', 'Reject'].map((label) => (
    <Action
      key={label}
      label={label}
      needs="submit"
      ask={{
        title: `Send the signal ${signal}`,
        about: <Awaiting job={job} />,
        text,
        json: `{ "approved": ${label === 'Approve'} }`,
      }}
      run={(body) => post(path`jobs/${job}/signals/${signal}`, body).then(() => `Sent ${signal}.`)}
    />
  ));
}

function Awaiting({ job }: { job: string }) {
  const content = useApi<DocumentReply>(path`jobs/${job}/document`, { everyMs: false });
  return <Loaded from={content}>{({ document }) => <Value of={document} />}</Loaded>;
}
