import { STATUS_CODES } from 'node:http';
import * as z from 'zod';
import { tenantHeader } from '../access.js';
import { packageVersion } from '../package.js';
import { problem } from '../replies.js';
import { type Route, route } from '../route.js';
import type { Server } from '../server.js';

type Schema = z.core.JSONSchema.JSONSchema;

export function openApiRoutes(server: Server): void {
  let document: object | undefined;
  route(server, {
    method: 'GET',
    url: '/v1/openapi.json',
    summary: 'Describe this API',
    role: 'anyone',
    replies: { 200: z.looseObject({ openapi: z.string() }) },
    handle() {
      document ??= describe(server);
      return document;
    },
  });
}

function describe({ routes, config }: Server): object {
  const schemas: Record<string, Schema> = {};
  const paths: Record<string, Record<string, object>> = {};
  for (const declared of routes) {
    const path = declared.url.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [declared.method.toLowerCase()]: operationOf(declared, schemas) };
  }
  const content = { 'application/problem+json': { schema: convert(problem, 'output', 'problem', schemas) } };
  return {
    openapi: '3.1.0',
    info: { title: 'Millrace', version: packageVersion() },
    servers: [{ url: config.url ?? '/' }],
    paths,
    components: {
      schemas,
      responses: { problem: { description: 'A refusal', content } },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

function operationOf(declared: Route, schemas: Record<string, Schema>): object {
  const { method, url, summary, role, query, body, streams, replies, headers = [] } = declared;
  const words =
    url
      .replace('/v1', '')
      .replaceAll(':', 'by/')
      .match(/[a-z\d]+/gi) ?? [];
  const operationId = method.toLowerCase() + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
  const json = (schema: z.ZodType, io: 'input' | 'output', part: string) => ({
    'application/json': { schema: convert(schema, io, operationId + part, schemas) },
  });
  const { properties = {}, required = [] } = query ? convert(query, 'input', `${operationId}Query`, schemas) : {};
  const text = { type: 'string' };
  const content = body ? json(body, 'input', 'Body') : streams && Object.fromEntries(streams.map((type) => [type, {}]));
  const responses = Object.entries(replies).map(([status, form]) => [
    status,
    {
      description: STATUS_CODES[status],
      content: typeof form === 'string' ? { [form]: {} } : json(form, 'output', status),
    },
  ]);
  return {
    operationId,
    summary,
    description: role === 'anyone' ? undefined : `Needs the role ${[role].flat().join(' or ')}.`,
    security: role === 'anyone' ? [] : [{ token: [] }],
    parameters: [
      ...Array.from(url.matchAll(/:(\w+)/g), ([, name]) => ({ name, in: 'path', required: true, schema: text })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: 'query',
        required: required.includes(name),
        schema,
      })),
      ...[...headers, ...(role === 'anyone' ? [] : [tenantHeader])].map((name) => ({
        name,
        in: 'header',
        schema: text,
      })),
    ],
    requestBody: content && { content },
    responses: { ...Object.fromEntries(responses), default: { $ref: '#/components/responses/problem' } },
  };
}

/** A schema that refers to its own parts moves to the components, where those references can find it. */
function convert(schema: z.ZodType, io: 'input' | 'output', name: string, schemas: Record<string, Schema>): Schema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  const text = JSON.stringify(converted);
  if (!text.includes('"$ref":"#')) return converted;
  const $ref = `#/components/schemas/${name}`;
  schemas[name] = JSON.parse(text.replaceAll('"$ref":"#', `"$ref":"${$ref}`));
  return { $ref };
}
