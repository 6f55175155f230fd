import { useSyncExternalStore } from 'react';
import { type Query, withQuery } from './api.js';

// Where the user is lies after the #, so that the console needs one route and works below a proxy's prefix.

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

export function linkTo(page: string, query?: Query): string {
  return withQuery(`#/${page}`, query);
}

export function go(page: string, query?: Query): void {
  location.hash = linkTo(page, query);
}

export function usePlace() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, page = '', rest] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  const search = new URLSearchParams(rest);
  const all: Query = Object.fromEntries([...search.keys()].map((name) => [name, search.getAll(name)]));
  return {
    // Unlike decodeURIComponent, this takes a mangled address without throwing.
    segments: page.split('/').map((part) => new URLSearchParams(`=${part}`).get('') ?? ''),
    all,
    get: (name: string) => search.get(name) || undefined,
    /** The address of this page with some parameters changed. */
    but: (changes: Query) => linkTo(page, { ...all, ...changes }),
    change: (changes: Query) => go(page, { ...all, ...changes }),
  };
}
