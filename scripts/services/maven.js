import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installOnce } from './installation.js';

const dependency = (coordinates) => {
  const [group, artifact, version] = coordinates.split(':');
  return `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;
};

/** Gives a prefix whose `libs` holds the artifacts, given as group:artifact:version, and all that they need. */
export const installFromMaven = (name, version, artifacts) =>
  installOnce({ name, version, source: 'Maven Central', program: 'mvn' }, (prefix, run) => {
    mkdirSync(prefix);
    const pom = join(prefix, 'pom.xml');
    writeFileSync(
      pom,
      `<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>${name}</artifactId><version>0</version>
<dependencies>${artifacts.map(dependency).join('')}</dependencies></project>`,
    );
    run(['-q', '-B', '-f', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${join(prefix, 'libs')}`]);
  });
