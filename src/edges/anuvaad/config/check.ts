import { getPath } from '../../../value/path.js';
import { anuvaadSettings } from '../edge.js';
import { openSource, readTools, readWorkflows } from './files.js';
import { bindWorkflows, noticesOf } from './workflows.js';

/**
 * Checks a file of workflows or of tools. Throws a DefinitionError with its mistakes.
 * @param toolFile Where the split layout's tools are, if that is known.
 */
export async function checkConfig(file: string, toolFile: string | undefined) {
  const source = await openSource(file);
  if (getPath(source.value, ['WorkflowConfigs']) === undefined)
    return { count: readTools(source).length, of: 'tool', notices: [] };
  const workflows = readWorkflows(source);
  const { isSplit, entries } = workflows;
  const summary = { count: entries.length, of: 'workflow' };
  if (isSplit && toolFile === undefined)
    return { ...summary, notices: [`${file}: name the file with its ToolConfigs too, to check its tools`] };
  const tools = isSplit && toolFile !== undefined ? readTools(await openSource(toolFile)) : [];
  const bound = bindWorkflows(workflows, { ...anuvaadSettings.parse({}), env: process.env, tools, reserved: [] });
  return { ...summary, notices: noticesOf(workflows, bound.values()).map((notice) => `${file}: ${notice}`) };
}
