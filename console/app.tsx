import { Component, type ReactNode, useEffect, useState } from 'react';
import { ApiError, type MeReply, remember, useApi } from './api.js';
import { sentence } from './format.js';
import { Approvals } from './pages/approvals.js';
import { Batch, Batches } from './pages/batches.js';
import { Catalog } from './pages/catalog.js';
import { Job } from './pages/job.js';
import { Jobs } from './pages/jobs.js';
import { Overview } from './pages/overview.js';
import { Pipeline, Pipelines } from './pages/pipeline.js';
import { SignIn } from './pages/sign-in.js';
import { Webhook, Webhooks } from './pages/webhooks.js';
import { Notices } from './parts/action.js';
import { Empty, Loaded } from './parts/basics.js';
import { linkTo, usePlace } from './place.js';
import { Me } from './session.js';

/** Each with the page for all, and the page for one. The digit keys follow this order. */
const sections: { name: string; All: () => ReactNode; One?: (props: { id: string }) => ReactNode }[] = [
  { name: 'overview', All: Overview },
  { name: 'pipelines', All: Pipelines, One: Pipeline },
  { name: 'jobs', All: Jobs, One: Job },
  { name: 'batches', All: Batches, One: Batch },
  { name: 'approvals', All: Approvals },
  { name: 'webhooks', All: Webhooks, One: Webhook },
  { name: 'catalog', All: Catalog },
];

export function App() {
  const me = useApi<MeReply>('me', { everyMs: false });
  const { error, data } = me;
  const tenant = data?.tenant;
  // Named in every request, so that all pages speak of one tenant.
  useEffect(() => {
    if (tenant && !sessionStorage.getItem('tenant')) remember('tenant', tenant);
  }, [tenant]);
  if (error instanceof ApiError && error.status >= 400 && error.status < 500) return <SignIn refusal={error} />;
  return <Loaded from={me}>{(caller) => sessionStorage.getItem('tenant') && <Frame me={caller} />}</Loaded>;
}

function Frame({ me }: { me: MeReply }) {
  const [first, id] = usePlace().segments;
  const section = sections.find(({ name }) => name === (first || 'overview'));
  useEffect(() => {
    addEventListener('keydown', onShortcut);
    return () => removeEventListener('keydown', onShortcut);
  }, []);
  return (
    <Me value={me}>
      <header className="top">
        <button type="button" className="skip" onClick={() => document.querySelector('main')?.focus()}>
          Skip to the page
        </button>
        <a className="brand" href="#/">
          <img src="console/icon.svg" alt="" /> Millrace
        </a>
        <nav aria-label="Sections">
          {sections.map(({ name }, index) => (
            <a
              key={name}
              href={linkTo(name)}
              title={`Key ${index + 1}`}
              aria-current={name === section?.name && 'page'}
            >
              {sentence(name)}
            </a>
          ))}
        </nav>
        <Tenant me={me} />
        <Theme />
        {me.authenticated && (
          <button type="button" title={me.name} onClick={signOut}>
            Sign out
          </button>
        )}
      </header>
      {me.readOnly && (
        <p className="strip">
          Read-only: this console shows a data folder. To retry a run’s failed documents, run the same command again.
        </p>
      )}
      <main tabIndex={-1}>
        <Boundary key={`${first}/${id}`}>
          {!section && <Empty title="There is no such page">Choose one above.</Empty>}
          {section && (id && section.One ? <section.One id={id} /> : <section.All />)}
        </Boundary>
      </main>
      <Notices />
    </Me>
  );
}

function signOut(): void {
  sessionStorage.removeItem('tenant');
  remember('token', undefined);
}

function onShortcut(event: KeyboardEvent): void {
  const typing = (event.target as Element).closest('input, textarea, select, dialog');
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const section = sections[Number(event.key) - 1];
  if (section) location.hash = linkTo(section.name);
  if (event.key !== '/') return;
  event.preventDefault();
  document.querySelector<HTMLElement>('main search input')?.focus();
}

function Tenant({ me }: { me: MeReply }) {
  const all = me.tenants.includes('*');
  if (!all && me.tenants.length < 2) return <span className="faint">{me.tenant}</span>;
  return (
    <form className="inline" action={(form) => remember('tenant', form.get('tenant') as string)}>
      <label htmlFor="tenant">Tenant</label>
      {all ? (
        <input id="tenant" name="tenant" size={8} pattern="[!-~]+" defaultValue={me.tenant} />
      ) : (
        <select id="tenant" value={me.tenant} onChange={(event) => remember('tenant', event.target.value)}>
          {me.tenants.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
    </form>
  );
}

function Theme() {
  const [theme, setTheme] = useState(localStorage.getItem('theme') ?? 'light dark');
  useEffect(() => {
    localStorage.setItem('theme', theme);
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.target.value)}>
      <option value="light dark">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};
  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    const { error } = this.state;
    return error ? <Empty title="This page could not be drawn">{error.message}</Empty> : this.props.children;
  }
}
