/** Calls `act` with each number from `from` up to `to`, as so many clients would that each await their last call. */
export function asClients(clients, from, to, act) {
  let next = from;
  const client = async () => {
    while (next < to) await act(next++);
  };
  return Promise.all(Array.from({ length: clients }, client));
}
