import ipaddr from 'ipaddr.js';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Range = [Address, number];

const globalUnicast = ipaddr.parseCIDR('2000::/3');
const nat64 = ipaddr.parseCIDR('64:ff9b::/96');
/** Azure serves its virtual machines from an address in public space. */
const azurePlatform = ipaddr.parseCIDR('168.63.129.16/32');

/** An IPv6 address that only wraps an IPv4 address is that address. */
export function parseAddress(text: string): Address {
  const address = ipaddr.process(text);
  return isWithin(address, nat64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

/** A range in CIDR notation, or a single address. */
export function parseRange(text: string): Range | undefined {
  if (ipaddr.isValidCIDR(text)) return ipaddr.parseCIDR(text);
  if (!ipaddr.isValid(text)) return undefined;
  const address = parseAddress(text);
  return [address, address.kind() === 'ipv4' ? 32 : 128];
}

export function isWithin(address: Address, range: Range): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

/** Whether it lies on the open internet: not private, loopback, link-local, multicast or reserved. */
export function isPublic(address: Address): boolean {
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4' ? !isWithin(address, azurePlatform) : isWithin(address, globalUnicast);
}
