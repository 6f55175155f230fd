import { readdir, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import picomatch from 'picomatch/posix.js';
import { messageOf } from '../value/fault.js';
import { UsageError } from '../value/usage-error.js';

export interface Listing {
  /** A file is taken if it matches one of these, and none that starts with `!`. */
  globs: readonly string[];
  /** The real paths of what the run itself writes. */
  own: readonly string[];
  onNotice?: ((message: string) => void) | undefined;
}

/** The files at any depth of a folder, by their paths from it, sorted. Hidden files and folders are left out. */
export async function listFolder(folder: string, { globs, own, onNotice }: Listing): Promise<string[]> {
  const root = await realpath(folder);
  if (own.includes(root)) throw new UsageError(`the run writes to ${folder}, so that cannot be its input`);
  const matches = compileGlobs(globs.map((glob) => glob.normalize()));
  const paths: string[] = [];
  const links: string[] = [];
  const walk = async (prefix: string) => {
    // Passing over a folder would make its files look deleted.
    const entries = await readdir(join(root, prefix), { withFileTypes: true }).catch((error) => {
      throw new UsageError(`cannot read the folder ${join(folder, prefix)}: ${messageOf(error)}`);
    });
    for (const entry of entries) {
      const path = prefix + entry.name;
      // Word keeps a `~$` file beside each document that is open.
      if (/^(?:\.|~\$|Thumbs\.db$|desktop\.ini$)/.test(entry.name) || own.includes(join(root, path))) continue;
      if (entry.isDirectory()) await walk(`${path}/`);
      // macOS saves an accent as a character of its own, and a keyboard gives one for both.
      else if (!matches(path.normalize())) continue;
      else if (entry.isFile()) paths.push(path);
      else if (entry.isSymbolicLink()) ((await leadsToFileIn(root, path)) ? paths : links).push(path);
    }
  };
  await walk('');
  if (links.length > 0) {
    const others = links.length > 1 ? ` and ${links.length - 1} more` : '';
    onNotice?.(`Leaving out the link ${links[0]}${others}: only links to files within ${folder} are followed.`);
  }
  return paths.sort();
}

async function leadsToFileIn(root: string, path: string): Promise<boolean> {
  const target = await realpath(join(root, path)).catch(() => '');
  return target.startsWith(root + sep) && (await stat(target)).isFile();
}

function compileGlobs(globs: readonly string[]): (path: string) => boolean {
  // As in .gitignore, a pattern with no slash is for a file's name at any depth.
  const compile = (glob: string) => {
    if (glob === '') throw new UsageError('--glob needs a pattern, such as "*.pdf"');
    return picomatch(glob.includes('/') ? glob : `**/${glob}`, { nocase: true, dot: true });
  };
  const wanted = globs.filter((glob) => !glob.startsWith('!')).map(compile);
  const unwanted = globs.filter((glob) => glob.startsWith('!')).map((glob) => compile(glob.slice(1)));
  return (path) => (wanted.length === 0 || wanted.some((test) => test(path))) && !unwanted.some((test) => test(path));
}
