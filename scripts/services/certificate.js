import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

function issue(folder, name, more) {
  const [key, cert] = ['key', 'cert'].map((part) => join(folder, `${name}-${part}.pem`));
  const request = `req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=${name}`.split(' ');
  execFileSync('openssl', [...request, ...more, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8'), files: { key, cert } };
}

/** A certificate for 127.0.0.1 that is its own authority: the PEM texts, and the `files` that hold them. */
export const selfSigned = (folder) => issue(folder, 'server', ['-addext', 'subjectAltName=IP:127.0.0.1']);

/** For a server that takes no self-signed one from its clients. */
export const signedBy = ({ files }, folder) => issue(folder, 'client', ['-CA', files.cert, '-CAkey', files.key]);
