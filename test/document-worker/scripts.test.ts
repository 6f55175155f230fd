import { symlinkSync } from 'node:fs';
import { createHost, TransientError } from 'millrace/document-worker';
import { describe, expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { reply, startStub } from '../support/stub.js';
import { family, inline, runScripts, stored, texts, values } from './support.js';

const events = [
  'onProcessTask',
  'onBeforeProcessDocument',
  'onProcessDocument',
  'onAfterProcessDocument',
  'onAfterProcessTask',
  'onError',
];
const tracer = (mark) =>
  events
    .map(
      (name) =>
        `function ${name}(e) { e.rootDocument.getField('LOG').add('${mark}:${name}' + (e.document ? ':' + e.document.getReference() : '')); }`,
    )
    .join('\n');
const tracing = {
  processDocument: (document) => document.getRootDocument().getField('LOG').add(`work:${document.getReference()}`),
};
const general = (message) => [
  {
    failureId: 'DW-GENERAL_FAILURE',
    failureMessage: expect.stringContaining(message),
    failureStack: expect.any(String),
  },
];

/** The value of an expression over `e` and `doc`, in `onProcessTask`. */
async function evaluate(expression, options = {}) {
  const script = `function onProcessTask(e) { var doc = e.rootDocument; var value = (${expression}); doc.getField('OUT').set(JSON.stringify(value)); }`;
  const { document } = await runScripts([script], options);
  return document.failures?.at(-1).failureMessage ?? JSON.parse(texts(document, 'OUT')[0]);
}

describe('events', () => {
  test('fire in order around the worker', async () => {
    const { document } = await runScripts([tracer(1), tracer(2)], { document: { reference: 'r' }, worker: tracing });
    expect(texts(document, 'LOG').join(' ')).toBe(
      '1:onProcessTask 2:onProcessTask 1:onBeforeProcessDocument:r 2:onBeforeProcessDocument:r 1:onProcessDocument:r 2:onProcessDocument:r work:r 2:onAfterProcessDocument:r 1:onAfterProcessDocument:r 2:onAfterProcessTask 1:onAfterProcessTask',
    );
  });

  test('the walk is live, and cancel skips one document but not its children', async () => {
    const script = `function onBeforeProcessDocument(e) {
      if (e.document.getReference() !== 'a') return;
      e.cancel = true;
      e.rootDocument.getSubdocuments().get(1).delete();
      e.rootDocument.getSubdocuments().add('c');
    }`;
    const { document } = await runScripts([script, tracer(2)], { document: family, worker: tracing });
    const log = texts(document, 'LOG');
    expect(log.filter((line) => line.startsWith('work'))).toEqual(['work:root', 'work:a1', 'work:c']);
    expect(log.filter((line) => line.endsWith(':a'))).toEqual([]);
  });

  test('an exception abandons the rest, keeps the changes, and fails the root alone', async () => {
    const worker = {
      processDocument(document) {
        document.getField('SEEN').add('yes');
        if (document.getReference() === 'a') throw new Error('broken');
      },
    };
    const { document, failed } = await runScripts([tracer(1), tracer(2)], { document: family, worker });
    expect(texts(document, 'LOG').slice(-3)).toEqual(['2:onProcessDocument:a', '2:onError', '1:onError']);
    expect([failed, document.failures]).toEqual([true, general('broken')]);
    expect(document.subdocuments).toEqual([
      { ...family.subdocuments[0], fields: { SEEN: values('yes') } },
      { reference: 'b' },
    ]);
  });

  test('a handled error stops the handlers, and reset undoes the document but not the response', async () => {
    const script = `function onProcessDocument(e) { e.task.getResponse().getCustomData().put('k', 'v'); e.document.getSubdocuments().get(0).delete(); throw 'no'; }
      function onError(e) { e.rootDocument.reset(); e.handled = e.error.getMessage() === 'no'; }`;
    const { changes, response } = await runScripts([tracer(1), script], { document: family });
    expect([changes, response.customData]).toEqual([undefined, { k: 'v' }]);
  });

  test('an error in loading reaches the scripts loaded so far, and one in onError replaces it', async () => {
    const { document } = await runScripts([tracer(1), 'function (', tracer(3)]);
    expect(texts(document, 'LOG')).toEqual(['1:onError']);
    expect(document.failures[0].failureStack).toContain('SyntaxError');
    const replaced = await runScripts([
      tracer(1),
      'function onError() { throw new Error("second") }',
      { engine: 'GRAAL_JS' },
    ]);
    expect(replaced.document).toEqual({ failures: general('second') });
  });

  test('a transient error gives no answer, whatever scripts would handle', async () => {
    const worker = () => Promise.reject(new TransientError('later'));
    const scripts = [inline('function onError(e) { e.handled = true }')];
    await expect(createHost(worker).answer({ scripts })).rejects.toThrow('later');
    await expect(createHost(worker).answer({})).rejects.toThrow('later');
  });
});

describe('scripts', () => {
  test('each has a global scope of its own, and shares only thisScriptObject', async () => {
    const first = `'use strict'; var shared = 1; Array.prototype.extra = 1; var thisScriptObject = { twice: (n) => 2 * n };`;
    const last = `undeclared = 4; const onProcessTask = (e) => e.rootDocument.getField('OUT').add(
      [typeof shared, typeof [].extra, globalThis.undeclared, e.task.getScripts().get(0).getObject().twice(thisScript.getIndex())].join());`;
    const { document } = await runScripts([first, '', '', '', last]);
    expect(texts(document, 'OUT')).toEqual(['undefined,undefined,4,8']);
  });

  test('nothing lasts from one document to the next', async () => {
    const script = `function onProcessTask(e) {
      var places = [globalThis, Object.prototype, Java, Java.type('java.util.ArrayList'), Object.getPrototypeOf(e), Object.getPrototypeOf(e.rootDocument)];
      e.rootDocument.getField('OUT').add(places.filter((place) => place.left).length + ' ' + java.util.UUID.randomUUID());
      places.forEach((place) => { place.left = true; });
    }`;
    const outputs = (await Promise.all(Array.from({ length: 40 }, () => runScripts([script])))).map(
      ({ document }) => texts(document, 'OUT')[0],
    );
    for (const output of outputs)
      expect(output).toMatch(/^0 [\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    expect(new Set(outputs).size).toBe(40);
  });

  describe('one that many tasks have', () => {
    /** One after another, so that they meet the same thread. */
    async function outputsOf(scripts, optionsOf = (_at) => ({})) {
      const outputs = [];
      for (let at = 0; at < 6; at++) {
        const { document } = await runScripts(scripts, { scriptTimeoutMs: 600_000, ...optionsOf(at) });
        outputs.push(texts(document, 'OUT')?.join() ?? document.failures[0].failureMessage);
      }
      return outputs;
    }
    const giving = (expression) =>
      `var value = ${expression}; function onProcessTask(e) { e.rootDocument.getField('OUT').add(value); }`;

    test('has its top level run ahead of them, and each starts from what that left', async () => {
      const slow = `var count = 0; for (var i = 0; i < 3e6; i++); function onProcessTask(e) { e.rootDocument.getField('OUT').add(++count + thisScript.getName()); }`;
      const scripts = [inline(slow, 'a'), giving('Math.random() < 2')];
      expect(await outputsOf(scripts)).toEqual(Array(6).fill('1a,true'));
      const cost = async (declared) => {
        const before = process.cpuUsage();
        await runScripts(declared, { scriptTimeoutMs: 600_000 });
        return process.cpuUsage(before).user;
      };
      const least = Math.min(await cost(scripts), await cost(scripts), await cost(scripts));
      expect(least).toBeLessThan((await cost([`${slow};`])) / 3);
    });

    test.each([
      'Math.random()',
      'java.util.UUID.randomUUID()',
      `thisScript.getTask().getCustomData('at')`,
      `(() => { try { return thisScript.getTask().getCustomData('at'); } catch { return 'none'; } })()`,
      `java.lang.System.getenv('AT')`,
    ])('still sees each task for itself in %s', async (expression) => {
      const optionsOf = (at) => ({ customData: { at: `${at}` }, env: { AT: `${at}` } });
      expect(new Set(await outputsOf([giving(expression)], optionsOf)).size).toBe(6);
    });

    test('still has the clock, the host and its errors', async () => {
      expect(await outputsOf([giving('Date.now() > 1e12')])).toEqual(Array(6).fill('true'));
      const url = `(() => { try { return new java.net.URL('a:b'); } catch { return 'none'; } })()`;
      expect(await outputsOf([giving(url)])).toEqual(Array(6).fill('a:b'));
      expect(await outputsOf([giving(1), 'throw new Error("no")'])).toEqual(Array(6).fill('no'));
    });

    test('is read afresh from the shared folder', async () => {
      const project = createProject();
      const optionsOf = (at) => {
        project.write('s.js', giving(at < 4));
        return { storage: project.folder };
      };
      const outputs = await outputsOf([{ storageRef: 's.js', engine: 'GRAAL_JS' }], optionsOf);
      expect(outputs.join()).toBe('true,true,true,true,false,false');
    });
  });

  test('only installed ones travel, as declared, and a loaded one gets the current event', async () => {
    const script = `var Engine = Java.type('com.hpe.caf.worker.document.model.ScriptEngineType');
      function onProcessTask(e) {
        thisScript.install();
        var next = e.task.getScripts().add();
        next.setName('next'); next.setScriptByUrl(new java.net.URL('http://scripts.invalid/a.js'), Engine.valueOf('GRAAL_JS')); next.install();
        var now = e.task.getScripts().add();
        now.setScriptInline("function onProcessTask(e) { e.rootDocument.getField('OUT').add('now'); thisScript.setName('x'); }", Engine.GRAAL_JS);
        now.load();
        e.task.getScripts().add(0);
      }`;
    const { response, document } = await runScripts([inline(script, 'first'), '']);
    expect(response.scripts).toEqual([
      inline(script, 'first'),
      { name: 'next', url: 'http://scripts.invalid/a.js', engine: 'GRAAL_JS' },
    ]);
    expect([texts(document, 'OUT'), document.failures]).toEqual([['now'], general('while it is loaded')]);
  });

  test('the queue that applies is the one for the outcome', async () => {
    const route = (more) =>
      `function onProcessTask(e) { var r = e.task.getResponse(); r.getSuccessQueue().set('next'); r.getFailureQueue().disable(); ${more} }`;
    expect(await runScripts([route('')], { document: { failures: [{ failureId: 'old' }] } })).toMatchObject({
      queue: 'next',
      failed: false,
    });
    expect(await runScripts([route(`e.rootDocument.getSubdocuments().add('a').addFailure('F', 'm')`)])).toMatchObject({
      queue: null,
      failed: true,
    });
  });
});

const mixed = {
  fields: {
    A: [...values('x'), { data: 'w6k', encoding: 'base64' }, { data: '/w==', encoding: 'base64' }, ...stored('key')],
  },
};

test.each([
  [`doc.getField('A').getStringValues().toArray()`, ['x', 'é']],
  [
    `doc.getField('A').getValues().stream().filter((v) => !v.isReference()).map((v) => [v.isStringValue(), ...v.getValue()]).toList().toArray()`,
    [
      [true, 120],
      [true, 195, 169],
      [false, 255],
    ],
  ],
  [`doc.getField('A').getValues().get(3).getStringValue()`, expect.stringContaining('is a reference')],
  [
    `(s => [s.read(), s.available(), s.read(), s.read()])(doc.getField('A').getValues().get(1).openInputStream())`,
    [195, 1, 169, -1],
  ],
  [
    `(f => { [1.5, true, null, new Error('e'), Uint8Array.of(104, 105)].forEach((v) => f.add(v)); return [...f.getStringValues()]; })(doc.getField('B'))`,
    ['1.5', 'true', '', 'e', 'hi'],
  ],
  [
    `(l => [l.length, l[1], l.contains('x'), l.iterator().next(), l.stream().findFirst().get(), typeof l.add])(doc.getField('A').getStringValues())`,
    [2, 'é', true, 'x', 'x', 'undefined'],
  ],
  [
    `[doc.getReference(), doc.getParentDocument(), doc.getCustomData('toString'), e.task.getService(), thisScript.getName()].map((v) => v === null)`,
    Array(5).fill(true),
  ],
  [
    `(doc.getField('Z'), Array.from(doc.getFields(), (f) => f.getName() + f.hasValues() + (f.getDocument() === doc)))`,
    ['Atruetrue', 'Zfalsetrue'],
  ],
  ['doc.getSubdocuments().get(0)', 'Index 0 out of bounds for length 0'],
  [`(l => (l.add('a'), [l.size(), l.stream().anyMatch((v) => v === 'a')]))(new java.util.ArrayList())`, [1, true]],
  [
    `doc.getField('Z').getStringValues().stream().findFirst().orElseThrow(() => new java.lang.UnsupportedOperationException('none'))`,
    'none',
  ],
  [
    `(function () { eval('function condition() { return 7 }'); org.slf4j.MDC.put('a', 'b'); return condition(); })()`,
    7,
  ],
  [`['LISTED', 'PATH'].map((name) => Java.type('java.lang.System').getenv(name))`, ['yes', null]],
  [
    `(c => (c.putAll({ a: '1', b: undefined }), [c.get('a'), c.get('b'), c.get('given'), doc.getCustomData('given')]))(e.task.getResponse().getCustomData())`,
    ['1', null, null, 'v'],
  ],
  [`new java.net.URL('nonsense')`, 'The URL is malformed'],
  [`Java.type('java.io.File')`, expect.stringContaining('java.io.File is not available')],
  ['java.lang.Runtime', expect.stringContaining('java.lang.Runtime is not available')],
  [
    `doc.constructor.constructor('return [typeof process, typeof require, typeof host, typeof bridge]')()`,
    Array(4).fill('undefined'),
  ],
])('%s', async (expression, expected) => {
  expect(await evaluate(expression, { document: mixed, env: { LISTED: 'yes' }, customData: { given: 'v' } })).toEqual(
    expected,
  );
});

test.each([
  ['for (;;) try { for (;;); } catch {}', 'time limit'],
  [`for (;;) try { new java.net.URL('http://a.invalid'); } catch {}`, 'time limit'],
  ['Array(2 ** 32 - 1).indexOf(1); for (;;);', 'time limit'],
  ['var kept = []; for (;;) kept.push(new Uint8Array(1e6));', 'memory limit'],
  ['(function deeper() { deeper(); })()', 'stack overflow'],
  [`Object.getPrototypeOf(e).toJSON = () => 5`, 'damaged the object model'],
  [`for (var d = e.document; ; ) d = d.getSubdocuments().add('a')`, 'levels deep'],
])('%s fails its one document', async (code, message) => {
  const limits = { scriptTimeoutMs: message === 'time limit' ? 300 : 60_000, scriptMemoryBytes: 32 * 2 ** 20 };
  const [bad, good] = await Promise.all([
    runScripts([`function onProcessDocument(e) { ${code} }`], limits),
    evaluate('1 + 1'),
  ]);
  expect([bad.document.failures, good, await evaluate('2 + 2')]).toEqual([general(message), 2, 4]);
});

test("a worker's time is not its scripts', and slow workers overlap", async () => {
  let release = () => {};
  const all = new Promise((resolve) => {
    release = resolve;
  });
  let arrived = 0;
  const worker = () => {
    if (++arrived === 5) setTimeout(release, 2500);
    return all;
  };
  const hops = await Promise.all(Array.from({ length: 5 }, () => runScripts([''], { worker, scriptTimeoutMs: 2000 })));
  expect(hops.map(({ failed }) => failed)).toEqual(Array(5).fill(false));
});

describe('sources', () => {
  const marks = "function onProcessTask(e) { e.rootDocument.getField('OUT').add('é'); }";
  const load = async (source, options) => {
    const { document } = await runScripts([{ ...source, engine: 'GRAAL_JS' }], options);
    return texts(document, 'OUT')?.[0] ?? document.failures[0].failureMessage;
  };

  test('a storage reference stays within the shared folder', async () => {
    const project = createProject({ 'store/a/s.js': `\ufeff${marks}\r\n`, 'store-2/s.js': marks });
    symlinkSync(project.path('store-2'), project.path('store/link'));
    const from = (storageRef) => load({ storageRef }, { storage: project.path('store') });
    for (const key of ['a/s.js', '/a/s.js', project.path('store/a/s.js')]) expect(await from(key)).toBe('é');
    for (const key of ['../store-2/s.js', '/../store-2/s.js', 'link/s.js'])
      expect(await from(key)).toContain('outside');
    for (const key of [project.path('store-2/s.js'), 'a', 'a\0']) expect(await from(key)).toContain('no such file');
  });

  test('a private URL must be allowed, also after a redirect', async () => {
    const stub = await startStub(() => marks);
    const redirect = await startStub(() => reply(302, '', { location: stub.url }));
    expect(await load({ url: stub.url })).toContain('private, loopback or reserved');
    expect(await load({ url: redirect.url }, { allow: [`127.0.0.1:${redirect.port}`] })).toContain('private');
    expect(await load({ url: `file://${createProject({ 's.js': marks }).path('s.js')}` })).toContain('http://');
    expect(stub.calls).toEqual([]);
    expect(await load({ url: stub.url }, { allow: [`127.0.0.1:${stub.port}`] })).toBe('é');
  });

  test('a script server that is down is transient, a missing script is not, and a fetched one is kept', async () => {
    const stub = await startStub(({ path }) => (path === '/s.js' ? marks : reply(404)));
    const host = createHost({}, { allow: [`127.0.0.1:${stub.port}`] });
    const ask = (path) => host.answer({ scripts: [{ url: stub.url + path, engine: 'GRAAL_JS' }] });
    expect(await ask('/s.js')).toMatchObject({ failed: false });
    expect(await ask('/missing.js')).toMatchObject({ failed: true });
    await stub.stop();
    expect(await ask('/s.js')).toMatchObject({ failed: false });
    await expect(ask('/other.js')).rejects.toBeInstanceOf(TransientError);
  });
});
