import { useContext, useState } from 'react';
import type { CatalogPage, CatalogReply } from '#dist/server/routes/catalog.js';
import { formatBytes } from '../../src/value/limits.js';
import { download, path, useApi, withQuery } from '../api.js';
import { counted, number } from '../format.js';
import { Action } from '../parts/action.js';
import { Card, Empty, Facts, Heading, Loaded, Pager, Time } from '../parts/basics.js';
import { Value } from '../parts/value.js';
import { linkTo, usePlace } from '../place.js';
import { Me } from '../session.js';

const facetTitles = { category: 'Category', format: 'Format', tenant: 'Tenant' };

export function Catalog() {
  const { all, get, but, change } = usePlace();
  const page = useApi<CatalogPage>(withQuery('catalog', all), { everyMs: 10_000 });
  const narrowed = withQuery('', all) !== '';
  return (
    <>
      <Heading title="Catalog">{narrowed && <a href={linkTo('catalog')}>Clear the search</a>}</Heading>
      <search key={get('q')}>
        <form className="filters" action={(form) => change({ q: `${form.get('q')}`, after: undefined })}>
          <label>
            Words in the title, description or sample
            <input name="q" defaultValue={get('q')} />
          </label>
          <button type="submit">Search</button>
        </form>
      </search>
      <Loaded from={page}>
        {({ records, total, totalIsExact, facets, next }) => (
          <div className="columns faceted">
            <div>
              {(['category', 'format', 'tenant'] as const)
                .filter((name) => facets[name].length > (name === 'tenant' && !get(name) ? 1 : 0))
                .map((name) => (
                  <Card key={name} title={facetTitles[name]}>
                    {facets[name].map(({ value, count }) => (
                      <a
                        key={value}
                        className="row facet"
                        aria-current={get(name) === value}
                        href={but({ [name]: get(name) === value ? undefined : value, after: undefined })}
                      >
                        <span className="label">{value}</span> <span className="faint">{number(count)}</span>
                      </a>
                    ))}
                  </Card>
                ))}
            </div>
            <Card title={`${totalIsExact ? '' : 'Over '}${counted(total, 'record')}`}>
              {records.length === 0 && (
                <Empty title={narrowed ? 'No record matches' : 'The catalog is empty'}>
                  {narrowed ? 'Every word must be there; try fewer.' : 'A pipeline fills it with the catalog step.'}
                </Empty>
              )}
              {records.map((record) => (
                <Entry key={`${record.tenant} ${record.id}`} record={record} />
              ))}
              <Pager next={next} />
            </Card>
          </div>
        )}
      </Loaded>
    </>
  );
}

function Entry({ record }: { record: CatalogReply }) {
  const { id, tenant, title, description, category, format, tags, size, recordCount, file, sample, meta } = record;
  const { but } = usePlace();
  const [open, setOpen] = useState(false);
  const foreign = tenant !== useContext(Me).tenant;
  const facts = [
    category,
    format,
    size != null && formatBytes(size),
    recordCount != null && counted(recordCount, 'record'),
    record.public && 'public',
    foreign && `of ${tenant}`,
  ];
  return (
    <article className="part entry" aria-label={title}>
      <div className="heading">
        <button type="button" className="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
          <b>{title}</b>
        </button>
        <span className="faint">{facts.filter(Boolean).join(' · ')}</span>
        <div className="tools">
          {tags?.map((tag) => (
            <a key={tag} className="tag" href={but({ tag, after: undefined })}>
              {tag}
            </a>
          ))}
          {file && (
            <Action
              label="Download"
              run={() => download(file.name ?? title, withQuery(path`catalog/${id}/content`, { tenant }))}
            />
          )}
        </div>
      </div>
      {description && <p className={open ? undefined : 'brief'}>{description}</p>}
      {open && (
        <Facts
          of={{ Id: id, Source: record.source, Location: record.location, Updated: <Time at={record.updatedAt} /> }}
        />
      )}
      {open && typeof sample === 'string' && <pre className="sample">{sample}</pre>}
      {open && [typeof sample === 'string' ? undefined : sample, meta].some((each) => each !== undefined) && (
        <div className="sample">
          <Value
            of={{ ...(typeof sample !== 'string' && sample !== undefined && { sample }), ...(meta && { meta }) }}
          />
        </div>
      )}
    </article>
  );
}
