import { describe, expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startStub } from '../support/stub.js';
import { confProject, hocon, service } from './conf.js';

function projectOf(text) {
  const project = confProject({});
  project.write('pipeline.conf', Buffer.isBuffer(text) ? text : `modules = []\n${text}`);
  return project;
}

describe('HOCON', () => {
  test.each([
    ['base = "/a/"\noutputFilePath = ${base}"b.txt"', '/a/b.txt'],
    ['outputFilePath = ${later.x} c # remark\nlater { x = a, x = b }', 'b c'],
    ['a { x = 1 }\na.y = 2\nb = ${a} { z = 3 }\noutputFilePath: ${b.x}${b.y}${b.z}', '123'],
    ['a { x = 1, y = ${a.x}0 }\noutputFilePath = ${a.y}', '10'],
    ['a.x = 1\na = 5\na.y = 2\noutputFilePath = ${?a.x}${a.y}', '2'],
    ['outputFilePath = a\noutputFilePath = ${outputFilePath}b\noutputFilePath = ${?UNSET}', 'ab'],
    ['outputFilePath = ${PLACE}/x', '/env/x'],
    ['outputFilePath = "${PLACE} \\u00e9\\\\"', '${PLACE} é\\'],
    ['outputFilePath = """a "b"\n\\n"""', 'a "b"\n\\n'],
    ['list =\u00a0[1]\u00a0\n\u00a0\noutputFilePath = "a"\u00a0b', 'a\u00a0b'],
    ['outputFilePath = 1.50', '1.50'],
    ['outputFilePath\u00a0=\u00a0"a"\u00a0\r\n// remark', 'a'],
    ['outputFilePath = a\noutputFilePath = null', undefined],
    ['outputFilePath = "include | require" # include "x" | eval', 'include | require'],
  ])('%j', async (text, expected) => {
    expect((await projectOf(text).load({ env: { PLACE: '/env' } })).defaults.output).toBe(expected);
  });

  test('lists may be appended to and joined, after a byte-order mark', async () => {
    const project = confProject({ rest_a: service({ port: 1 }), rest_b: service({ port: 1 }) });
    const more = 'modules = [\nrest_b,\n]\nmodules += rest_a\nmodules = ${modules} [rest_b]';
    project.write('pipeline.conf', `\ufeff${project.text('pipeline.conf')}${more}`);
    expect((await project.load()).plan.steps.map(({ id }) => id)).toEqual(['rest_b', 'rest_a', 'rest_b (3)']);
  });

  test.each([
    ['a = "open', /quoted string not closed/],
    ['a = "\\d"', /write a backslash as/],
    ['a { b = 1', /never closed/],
    ['a = [1', /never closed/],
    ['a = 1 }', /closes nothing/],
    ['a =\nb = 1', /value before it missing/],
    ['a =', /has no value/],
    ['a = ${text}', /put it inside the quotes/],
    ['a = ${b}\nb = ${a}', /circle/],
    ['a = [1]\nb = ${a} x', /cannot be joined/],
    [`a = ${'['.repeat(9000)}`, /nested too deeply/],
    [`v0 = ab\n${Array.from({ length: 60 }, (_, n) => `v${n + 1} = \${v${n}}\${v${n}}`).join('\n')}`, /too large/],
    [Buffer.from('modules = []\na = "caf\xe9"', 'latin1'), /save the file as UTF-8/],
  ])('mistake %#', async (text, message) => {
    expect(await projectOf(text).mistakes()).toEqual([expect.stringMatching(message)]);
  });
});

describe('a configuration cannot run code, read files or fetch', () => {
  const code = 'globalThis.touched = true';

  test.each([
    `a = "${code}" | eval`,
    `a = "${code}"|eval`,
    `a = "\\\\" | eval`,
    `a = """x"""" | map { expr = "${code}" }`,
    `# remark\ra = "${code}" | eval`,
    'include "other.conf"',
    'a { require"other.js" }',
    'a = include "other.conf"',
    '@"other.conf"',
    `code = "{${code}}"\n\${code} = 1`,
    `code = "{${code}}"\na = \${\${code}}`,
    `a = \${"{${code}}"}`,
    'a = ${constructor}',
  ])('%j is refused', async (text) => {
    expect(await projectOf(text).mistakes()).not.toEqual([]);
    expect(globalThis.touched).toBeUndefined();
  });

  test.each([
    `"{${code}}" = 1`,
    `a = \${?"*{${code}}"}`,
    '__proto__ { touched = true }',
    'constructor.prototype { touched = 1 }',
  ])('%j is only data', async (text) => {
    expect(await projectOf(text).mistakes()).toEqual([]);
    expect(globalThis.touched).toBeUndefined();
  });

  test('an included URL is not fetched', async () => {
    const stub = await startStub(() => 'a = 1');
    expect(await projectOf(`include url("${stub.url}/a.conf")`).mistakes()).toEqual([expect.stringMatching(/refused/)]);
    expect(stub.calls).toEqual([]);
  });

  test("a module's name cannot leave its folder", async () => {
    const project = confProject({}, [], { modules: ['rest_../pipeline'] });
    expect(await project.mistakes()).toEqual([expect.stringMatching(/must lie within rest_conf_folder/)]);
  });
});

describe('check', () => {
  test('names the file, place and key of every mistake at once', async () => {
    const project = createProject({
      'p.conf':
        'modules = [rest_a, spark_b,\n  rest_gone, rest_c, docker_d]\nrest_conf_folder = .\nelasticsearch { ip = h }',
      'a.conf':
        'ip = "http://h"\nport = eighty\nmethod = GET\nrequestUrl = [1]\noutputfield = x\n  response.string.parse = "a"',
      'c.conf': service({ port: 1 }, { 'response.json.path': undefined, 'response.json.pivotPath': '', pivotId: 1 }),
    });
    const { code, stderr } = await project.millrace(['check', 'p.conf']);
    expect(code).toBe(2);
    expect(stderr.match(/^\S+: (?:one of )?[\w.]+/gm)).toEqual([
      'p.conf:1:1: docker_conf_folder',
      'p.conf:1:1: mesos_dns.ip',
      'p.conf:1:1: mesos_dns.port',
      'p.conf:1:20: modules',
      'p.conf:2:3: modules',
      'p.conf:4:1: elasticsearch.port',
      'p.conf:4:1: elasticsearch.indexName',
      'a.conf:1:1: ip',
      'a.conf:1:1: outputField',
      'a.conf:2:1: port',
      'a.conf:4:1: requestUrl',
      'a.conf:6:3: response.string.parse',
      'c.conf:1:1: one of response.json.path',
      'c.conf:1:1: pivotName',
    ]);
    expect(stderr).toContain('"outputfield" differs from it in case');
  });

  test('shows notices, and passes', async () => {
    const conf = `${service({ port: 1 }, { requirementField: 'lang' })}outputField = “out”`;
    const project = confProject({ rest_a: conf }, [], {
      elasticsearch: { ip: '127.0.0.1', port: 9301, indexName: 'i' },
    });
    const { code, stdout, stderr } = await project.millrace(['check', 'pipeline.conf']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'pipeline.conf: ok, 2 steps\n' });
    expect(stderr).toMatch(/typographic quotes.*does nothing without requirementRegex.*HTTP port 9201 is used/s);
    expect((await project.load()).plan.steps[1].work.service.addresses).toEqual(['http://127.0.0.1:9201']);
  });

  test('says that a service file is not a pipeline', async () => {
    const project = projectOf(Buffer.from(hocon({ requestUrl: '' })));
    expect(await project.mistakes()).toEqual([expect.stringMatching(/this is a service file/)]);
  });
});
