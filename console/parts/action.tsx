import { useMutation, useMutationState } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import type { Json } from '../../src/value/json.js';
import { parse } from '../../src/value/parse.js';
import { type BulkOutcome, post, type Query, queries, withQuery } from '../api.js';
import { counted, number, sentence } from '../format.js';
import { type Role, useRefusal } from '../session.js';

const noticeMs = 8000;

interface ActionProps {
  label: string;
  /** The role that it takes. Without one it changes nothing. */
  needs?: Role;
  /** Why it cannot be done, besides the role. */
  refusal?: string | undefined;
  tone?: 'primary' | 'danger';
  /** Asked first. With `json`, the user may edit the value that `run` gets. */
  ask?: { title: string; text: ReactNode; about?: ReactNode; json?: string };
  /** Gives what to tell the user. */
  run(value: Json): Promise<string | undefined>;
}

export function Action({ label, needs, refusal, tone, ask, run }: ActionProps) {
  const reason = useRefusal(needs) ?? refusal;
  const [asking, setAsking] = useState(false);
  const { mutate, isPending, error, reset } = useMutation({
    mutationFn: async (json: string) => run(parse(json)),
    onSuccess: () => setAsking(false),
    onSettled: () => void (needs && queries.invalidateQueries()),
  });
  const begin = () => {
    reset();
    if (ask) setAsking(true);
    else mutate('null');
  };
  return (
    <>
      <button type="button" className={tone} disabled={!!reason || isPending} title={reason} onClick={begin}>
        {label}
      </button>
      {ask && asking && (
        <Dialog title={ask.title} onClose={() => setAsking(false)}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              mutate((new FormData(event.currentTarget).get('json') as string | null) ?? 'null');
            }}
          >
            {ask.about}
            <p>{ask.text}</p>
            {ask.json && <textarea name="json" aria-label="JSON" rows={6} spellCheck={false} defaultValue={ask.json} />}
            {error && <p className="banner failed">{sentence(error.message)}</p>}
            <div className="tools">
              <button type="button" onClick={() => setAsking(false)}>
                Back
              </button>
              <button type="submit" className={tone ?? 'primary'} disabled={isPending}>
                {label}
              </button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}

const showModal = (dialog: HTMLDialogElement | null) => {
  const opener = document.activeElement as HTMLElement | null;
  dialog?.showModal();
  return () => {
    dialog?.close();
    opener?.focus();
  };
};

/** @param closer Adds a button that closes it. */
export function Dialog(props: { title: string; onClose(): void; closer?: boolean; children: ReactNode }) {
  const { title, onClose, closer, children } = props;
  return (
    // `close` comes a frame after Escape, too late for a key that opens it again. `cancel` comes at once.
    <dialog ref={showModal} aria-label={title} onCancel={onClose} onClose={onClose}>
      <h2>{title}</h2>
      {children}
      {closer && (
        <button type="button" className="tools" onClick={onClose}>
          Close
        </button>
      )}
    </dialog>
  );
}

/** What came of the last action. It outlives the button, which its own success may remove. */
export function Notices() {
  const last = useMutationState().at(-1);
  const text = last?.error ? sentence(last.error.message) : (last?.data as string | undefined);
  const [dismissed, dismiss] = useState(0);
  const at = text ? last?.submittedAt : undefined;
  useEffect(() => {
    const timer = at === undefined ? undefined : setTimeout(() => dismiss(at), noticeMs);
    return () => clearTimeout(timer);
  }, [at]);
  return (
    <div role="status" className="notices">
      {at !== undefined && at > dismissed && <p className={last?.error ? 'failed' : 'completed'}>{text}</p>}
    </div>
  );
}

const past = { retry: 'Retried', cancel: 'Cancelled' };

export async function inBulk(action: keyof typeof past, filter: Query): Promise<string> {
  const { changed, refused, refusals } = await post<BulkOutcome>(withQuery(`jobs/${action}`, filter));
  const others = refused > 0 ? ` ${number(refused)} refused: ${refusals[0]?.detail}.` : '';
  return `${past[action]} ${counted(changed, 'job')}.${others}`;
}

export function CancelAll({ filter, refusal }: { filter: Query; refusal?: string | undefined }) {
  const text = 'Every running or paused job that matches stops, on all pages, with its calls and its children.';
  const ask = { title: 'Cancel these jobs?', text };
  return (
    <Action
      label="Cancel all"
      needs="submit"
      tone="danger"
      {...{ ask, refusal }}
      run={() => inBulk('cancel', filter)}
    />
  );
}
