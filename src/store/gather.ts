const keysMax = 1000;

/** Turns the lookups made in one turn of the event loop into one query. A key that it leaves out gives nothing. */
export function gathered<Key, Value>(
  lookUp: (keys: Key[]) => Promise<Map<Key, Value>>,
): (key: Key) => Promise<Value | undefined> {
  let open: { keys: Key[]; found: Promise<Map<Key, Value>> } | undefined;
  return async (key) => {
    if (!open || open.keys.length >= keysMax) {
      const keys: Key[] = [];
      const found = new Promise(setImmediate).then(() => {
        if (open?.keys === keys) open = undefined;
        return lookUp(keys);
      });
      open = { keys, found };
    }
    open.keys.push(key);
    return (await open.found).get(key);
  };
}
