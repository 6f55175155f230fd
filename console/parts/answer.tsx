import { path, post } from '../api.js';
import { Action } from './action.js';

/** Only the pipeline knows what an answer means, so the user sees the value before it is sent. */
export function Answer({ job, signal }: { job: string; signal: string }) {
  const text = 'The waiting step gets this value as its result, and the pipeline decides what follows.';
  return ['Approve', 'Reject'].map((label) => (
    <Action
      key={label}
      label={label}
      needs="submit"
      ask={{ title: `Send the signal ${signal}`, text, json: `{ "approved": ${label === 'Approve'} }` }}
      run={(body) => post(path`jobs/${job}/signals/${signal}`, body).then(() => `Sent ${signal}.`)}
    />
  ));
}
