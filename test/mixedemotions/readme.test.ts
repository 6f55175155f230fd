import { describe, expect, test } from 'vitest';
import { createProject } from '../support/project.js';
import { startStub } from '../support/stub.js';
import { confProject, pivot, runModule, service } from './conf.js';

const record = { id: 132, lang: 'es', text: 'a few plain words' };
const concepts = { result: { time: 0.444, concepts: ['rivers', 'mills'] } };

describe('the examples of the original README', () => {
  test('a pipeline of one rest and two docker modules, into a file and an index', async () => {
    const stub = await startStub(({ path, text, response }) => {
      if (path.startsWith('/v1/services/')) return [{ service: 's', host: 'h', ip: '127.0.0.1', port: `${stub.port}` }];
      if (!path.endsWith('_bulk')) return path === '/' ? { version: { number: '8.1.0' } } : { said: path };
      response.setHeader('content-type', 'application/json');
      return { items: text.match(/^\{"index"/gm).map(() => ({ index: { status: 201 } })) };
    });
    const module = (name) =>
      `method="GET"\nrequestUrl="${name}"\noutputField=${name}\nresponsePath=said\nrequestDelayMs=1`;
    const project = createProject({
      'rest/outside_tagger.conf': `ip="127.0.0.1"\nport=${stub.port}\n${module('tags')}`,
      'docker/mood.conf': `serviceId="mood-box"\n${module('mood')}`,
      'docker/feeling.conf': `serviceId="feeling-box"\n${module('feeling')}`,
      'in.txt': [record],
      'pipeline.conf': `modules = ["rest_outside_tagger","docker_mood","docker_feeling"]
        elasticsearch {
          ip = "127.0.0.1"
          port = ${stub.port}
          clusterName = "Any Name"
          indexName = "analysed"
        }
        mesos_dns{
          ip="127.0.0.1"
          port=${stub.port}
        }
        docker_conf_folder="docker/"
        rest_conf_folder="rest/"
        outputFilePath="output.txt"
        executionTimeoutSeconds=500`,
    });
    const { code, stdout, stderr } = await project.millrace(['run', 'pipeline.conf', 'in.txt']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
    expect(stderr).toContain('Wrote 1 document to output.txt');
    const whole = { ...record, tags: '/tags', mood: '/mood', feeling: '/feeling' };
    expect(project.lines('output.txt')).toEqual([whole]);
    expect(JSON.parse(stub.calls.at(-1).text.split('\n')[1])).toMatchObject(whole);
  });

  test('a GET service with the default delay, on a record with a trailing comma', async () => {
    const stub = await startStub(() => ({ header: { took: '9 ms' }, result: { emotions: ['calm', 'awe'] } }));
    const keys = { requestUrl: '?text=${text}', outputField: 'emotions', body: '', requestDelayMs: undefined };
    const startedAt = performance.now();
    const { output } = await runModule(
      stub,
      { ...keys, 'response.json.path': 'result.emotions', requestTimeoutSeconds: 300 },
      '{"author": "ana",\n "lang": "en",\n "text": "We like it",\n}\n',
    );
    expect(output).toEqual([{ author: 'ana', lang: 'en', text: 'We like it', emotions: ['calm', 'awe'] }]);
    expect(stub.calls).toMatchObject([{ url: '/?text=We+like+it', text: '' }]);
    expect(stub.calls[0].headers['content-type']).toBe('application/json');
    expect(stub.calls[0].at - startedAt).toBeGreaterThan(490);
  });

  test.each([
    ['a path', concepts, { 'response.json.path': 'result.concepts' }, ['rivers', 'mills']],
    ['the empty path', ['one', 'two'], {}, ['one', 'two']],
    [
      '_DOT_',
      { a: { 'http://x.example/ns#level': 5 } },
      { 'response.json.path': 'a.http://x_DOT_example/ns#level' },
      5,
    ],
    [
      'a map',
      concepts,
      { 'response.json.map': { took: 'result.time', found: 'result.concepts' } },
      { took: 0.444, found: ['rivers', 'mills'] },
    ],
    ['deleteString', { kind: 'ns#joy' }, { 'response.json.path': 'kind', 'response.json.deleteString': 'ns#' }, 'joy'],
    ['a regex', 'version 2.7 ready', { 'response.string.parse': 'version (\\d+\\.\\d+)' }, '2.7'],
  ])('%s', async (_title, answer, keys, out) => {
    const { output } = await runModule(await startStub(() => answer), keys, [record]);
    expect(output).toEqual([{ ...record, out }]);
  });

  test('a text divided into phrases', async () => {
    const stub = await startStub(() => ({ phrases: [{ words: 'First' }, { words: 'Second' }] }));
    const keys = pivot('phrases', {
      pivotName: 'textId',
      pivotId: '${text_name}',
      'response.json.map': { words: 'words' },
    });
    const { output } = await runModule(stub, keys, [{ text_name: 111 }]);
    expect(output).toEqual(['First', 'Second'].map((words) => ({ text_name: 111, textId: '111', out: { words } })));
  });

  test('a body in triple quotes, and the empty body that sends the record', async () => {
    const stub = await startStub(() => ({}));
    const templated = `${service(stub, { method: 'POST' })}body="""{"path": "\${clip}" }"""`;
    const whole = service(stub, { method: 'POST', body: '', contentType: 'application/x-record' });
    await confProject({ rest_templated: templated, rest_whole: whole }, [{ id: 132, clip: '/clips/a' }]).run();
    expect(stub.calls.map(({ text, headers }) => [headers['content-type'], text])).toEqual([
      ['application/json', '{"path": "/clips/a" }'],
      ['application/x-record', '{"id":132,"clip":"/clips/a","out":{}}'],
    ]);
  });

  test('a docker file', async () => {
    const stub = await startStub(() => concepts);
    const dns = await startStub(() => [{ service: 's', host: 'h', ip: '127.0.0.1', port: `${stub.port}` }]);
    const conf = 'serviceId = "idea-box"\nrequestUrl = "/?text=${text}"\noutputField = "concepts"\nmethod = "GET"\n';
    const modules = { docker_ideas: `${conf}responsePath = "result.concepts"` };
    const { output } = await confProject(modules, [record], { mesos_dns: { ip: '127.0.0.1', port: dns.port } }).run();
    expect(output).toEqual([{ ...record, concepts: ['rivers', 'mills'] }]);
    expect(dns.calls[0].url).toBe('/v1/services/_idea-box._tcp.marathon.mesos');
    expect(stub.calls[0].url).toBe('/?text=a+few+plain+words');
  });

  test('--log-level in place of a logback file', async () => {
    const project = confProject({}, [record]);
    expect(await project.startRun(['--log-level', 'error']).ended).toMatchObject({ code: 0, stderr: '' });
  });
});
