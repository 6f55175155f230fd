import { useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { isObject } from '../../src/value/json.js';
import { formatBytes } from '../../src/value/limits.js';
import { type BlobReply, download, path, request, withQuery } from '../api.js';
import { Action, Dialog } from './action.js';
import { Loaded } from './basics.js';

const textBytesMax = 64 * 1024;
const previewBytesMax = 50 * 1024 * 1024;
/** Markup is shown as its source. */
const textual = /^text\/|[/+](?:xml|json|yaml|x-ndjson)\b/;
const pictorial = /^(?:image|audio|video)\/|^application\/pdf$/;

export function isBlob(value: unknown): value is BlobReply {
  if (!isObject(value)) return false;
  const { $blob, size, mediaType, name = '', ...others } = value;
  const texts = [$blob, mediaType, name].every((each) => typeof each === 'string');
  return texts && typeof size === 'number' && Object.keys(others).length === 0;
}

export function BlobView({ blob }: { blob: BlobReply }) {
  const { $blob: key, size, mediaType, name = 'file' } = blob;
  const [open, setOpen] = useState(false);
  const target = path`blobs/${key}`;
  return (
    <span className="blob">
      <b>{name}</b>
      <span className="faint">
        {mediaType} · {formatBytes(size)}
      </span>
      {size > 0 && (textual.test(mediaType) || (pictorial.test(mediaType) && size <= previewBytesMax)) && (
        <button type="button" onClick={() => setOpen(true)}>
          Preview
        </button>
      )}
      <Action label="Download file" run={() => download(name, target)} />
      {open && (
        <Dialog title={name} onClose={() => setOpen(false)} closer>
          <Preview {...{ blob, target }} />
        </Dialog>
      )}
    </span>
  );
}

function Preview({ blob: { mediaType, size }, target }: { blob: BlobReply; target: string }) {
  const content = useQuery({
    queryKey: [target, mediaType],
    staleTime: Number.POSITIVE_INFINITY,
    async queryFn(): Promise<string | Blob> {
      if (!textual.test(mediaType)) return (await request(withQuery(target, { mediaType }))).blob();
      return (await request(target, { headers: { range: `bytes=0-${textBytesMax - 1}` } })).text();
    },
  });
  const rest = size > textBytesMax ? '\n… Download it for the rest.' : '';
  return (
    <div className="preview">
      <Loaded from={content}>
        {(got) => (typeof got === 'string' ? <pre>{got + rest}</pre> : <Media file={got} />)}
      </Loaded>
    </div>
  );
}

/** The file's type is the server's word, which names only those that hold no script. */
function Media({ file }: { file: Blob }) {
  const [src, setSrc] = useState<string>();
  useEffect(() => {
    const url = URL.createObjectURL(file);
    setSrc(url);
    return () => URL.revokeObjectURL(url);
  }, [file]);
  if (!src) return null;
  if (file.type.startsWith('image/')) return <img src={src} alt="The file" />;
  if (file.type === 'application/pdf') return <iframe src={src} title="The file" />;
  // biome-ignore lint/a11y/useMediaCaption: a user's file comes with none
  return pictorial.test(file.type) ? <video src={src} controls /> : <p>This type cannot be shown. Download it.</p>;
}
