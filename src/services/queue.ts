export interface Queued<Item extends Queued<Item>> {
  queue: Queue<Item> | undefined;
  before: Item | undefined;
  after: Item | undefined;
}

/**
 * First in, first out, with a way to the front and a way out of the middle, each in constant time.
 * Items carry their own links: a busy Set keeps what has left it alive until a full garbage collection.
 */
export class Queue<Item extends Queued<Item>> {
  size = 0;
  first: Item | undefined;
  last: Item | undefined;

  push(item: Item): void {
    this.#link(item, this.last, undefined);
  }

  unshift(item: Item): void {
    this.#link(item, undefined, this.first);
  }

  /** At the front, if `before` is nothing. */
  insertAfter(before: Item | undefined, item: Item): void {
    this.#link(item, before, before ? before.after : this.first);
  }

  delete(item: Item): void {
    if (item.before) item.before.after = item.after;
    else this.first = item.after;
    if (item.after) item.after.before = item.before;
    else this.last = item.before;
    item.queue = item.before = item.after = undefined;
    this.size--;
  }

  findLast(matches: (item: Item) => boolean): Item | undefined {
    let item = this.last;
    while (item && !matches(item)) item = item.before;
    return item;
  }

  #link(item: Item, before: Item | undefined, after: Item | undefined): void {
    item.queue = this;
    item.before = before;
    item.after = after;
    if (before) before.after = item;
    else this.first = item;
    if (after) after.before = item;
    else this.last = item;
    this.size++;
  }
}
