import { type Brokers, unconfigured } from '../brokers/brokers.js';
import type { BrokerName } from '../brokers/message.js';
import { objectionToOwner } from '../brokers/ownership.js';
import type { Path } from '../value/path.js';
import type { KafkaSource } from './schema.js';
import type { Unit } from './unit.js';

export async function findBrokers(unit: Unit, broker: BrokerName, at: Path): Promise<Brokers | undefined> {
  const brokers = await unit.brokers?.();
  if (brokers?.settings[broker]) unit.identity.push(brokers.addressOf(broker));
  else if (brokers) unit.source.mistakeInKey(at, unconfigured(broker));
  return brokers;
}

/** Only a server reads a source, so a run needs no broker for it. */
export async function checkSource(unit: Unit, source: KafkaSource): Promise<void> {
  if (unit.tenant === undefined) return;
  await findBrokers(unit, 'kafka', ['source', 'kafka']);
  for (const key of ['topic', 'group'] as const) {
    const objection = source[key] && objectionToOwner(source[key], unit.tenant);
    if (objection) unit.source.mistake(['source', 'kafka', key], objection);
  }
}
