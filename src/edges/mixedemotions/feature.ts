import type { Feature } from '../../server/server.js';

/** Lets `--pipelines` hold `.conf` files. */
export const confFiles: Feature = ({ hub, loading, log, fileReaders }) => {
  const served = () => import('./served.js');
  hub.pipelines.dialects.set('mixedemotions', async (written) => (await served()).compileServed(written, loading));
  fileReaders.set('.conf', async (file) => (await served()).readServed(file, loading, log));
};
