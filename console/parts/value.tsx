import { type ReactNode, useState } from 'react';
import { ExactNumber, isObject, type Json } from '../../src/value/json.js';
import { formatPath } from '../../src/value/path.js';
import { stringifyNatively } from '../../src/value/stringify.js';
import { save } from '../api.js';
import { counted, number } from '../format.js';
import { BlobView, isBlob } from './blob.js';

const membersAtOnce = 50;
const charactersAtFirst = 400;
/** Laying out more text than this makes a page sluggish. */
const charactersMax = 100_000;
/** How many rows unfold by themselves, shared among the members at each level. */
const rowsAtFirst = 120;

/** What to show beside the member at a path. */
type Note = (path: string) => ReactNode;

/** JSON as a tree. Only what is unfolded is drawn, so its size costs nothing. */
export function Value({ of, name, note }: { of: unknown; name?: string; note?: Note }) {
  const value = of as Json;
  const nested = (isObject(value) && !isBlob(value)) || Array.isArray(value);
  return (
    <div className="value">
      {name && (
        <button type="button" className="plain save" onClick={() => save(`${name}.json`, stringifyNatively(value, 2))}>
          Download
        </button>
      )}
      {nested ? <Members of={value} at="" rows={rowsAtFirst} note={note} /> : <Leaf value={value} />}
    </div>
  );
}

function Members({ of, at, rows, note }: { of: object; at: string; rows: number; note: Note | undefined }) {
  const [shown, setShown] = useState(membersAtOnce);
  const list = Array.isArray(of) ? of : undefined;
  const keys = list ? list.slice(0, shown).map((_, index) => `${index}`) : Object.keys(of);
  const size = list?.length ?? keys.length;
  if (size === 0) return <span className="faint">{list ? '[]' : '{}'}</span>;
  return (
    <ul>
      {keys.slice(0, shown).map((key) => (
        <Member
          key={key}
          name={key}
          value={(of as Record<string, Json>)[key] as Json}
          at={at + formatPath([key])}
          rows={rows / size}
          note={note}
        />
      ))}
      {size > shown && (
        <li>
          <button type="button" className="plain" onClick={() => setShown(shown + 10 * membersAtOnce)}>
            Show more ({number(size - shown)} left)
          </button>
        </li>
      )}
    </ul>
  );
}

function Member(props: { name: string; value: Json; at: string; rows: number; note: Note | undefined }) {
  const { name, value, at, rows, note } = props;
  const size = Array.isArray(value) ? value.length : isObject(value) && !isBlob(value) ? Object.keys(value).length : 0;
  const [chosen, setOpen] = useState<boolean>();
  const open = chosen ?? size < Math.min(rows, Array.isArray(value) ? 12 : 30);
  const key = <span className="key">{name.length > 200 ? `${name.slice(0, 200)}…` : name}:</span>;
  if (size === 0) {
    return (
      <li>
        {note?.(at)}
        {key} <Leaf value={value} />
      </li>
    );
  }
  return (
    <li>
      {note?.(at)}
      <button type="button" className="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        {key} <span className="faint">{counted(size, Array.isArray(value) ? 'item' : 'field')}</span>
      </button>
      {open && <Members of={value as object} at={`${at}.`} rows={rows - 1} note={note} />}
    </li>
  );
}

function Leaf({ value }: { value: Json }) {
  if (typeof value === 'string') return <Text text={value} />;
  if (isBlob(value)) return <BlobView blob={value} />;
  return <span className="literal">{value instanceof ExactNumber ? value.text : JSON.stringify(value)}</span>;
}

function Text({ text }: { text: string }) {
  const [shown, setShown] = useState(charactersAtFirst);
  return (
    <>
      <span className="text">{text.slice(0, shown)}</span>
      {text.length > shown && (
        <span className="rest">
          … {counted(text.length, 'character')}
          {shown < charactersMax && (
            <button type="button" className="plain" onClick={() => setShown(charactersMax)}>
              Show {text.length > charactersMax ? 'more' : 'all'}
            </button>
          )}
          <button type="button" className="plain" onClick={() => save('text.txt', text)}>
            Download text
          </button>
        </span>
      )}
    </>
  );
}
