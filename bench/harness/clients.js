/** Calls `act` with each number from `from` up to `to`, as so many clients would that each await their last call. */
export function asClients(clients, from, to, act) {
  let next = from;
  const client = async () => {
    while (next < to) await act(next++);
  };
  return Promise.all(Array.from({ length: clients }, client));
}

/** Maps in order, with so many items under way at a time. */
export async function mapAsClients(clients, items, convert) {
  const results = new Array(items.length);
  await asClients(clients, 0, items.length, async (at) => {
    results[at] = await convert(items[at]);
  });
  return results;
}
