import { Engine } from '../../src/engine/engine.js';
import { Parking } from '../../src/engine/parking.js';

/** The real engine on one plan, as a run has it. */
export function engineFor(plan, options) {
  const program = { id: 1, tenant: 'default', plan };
  const agenda = new Parking(options.clock);
  const engine = new Engine({ nonce: 'n', agenda, programOf: async () => program, ...options });
  const line = engine.lineOf(program);
  return {
    engine,
    hasRoom: () => engine.hasRoom(line),
    start: (input, position) => engine.start(line, { input, position, batchId: 1, bytes: 100 }),
  };
}
