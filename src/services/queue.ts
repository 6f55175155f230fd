/** First in, first out, with a way to the front and a way out of the middle, each in constant time. */
export class Queue<Item> {
  readonly #links = new Map<Item, Link<Item>>();
  #first: Link<Item> | undefined;
  #last: Link<Item> | undefined;

  get size(): number {
    return this.#links.size;
  }

  get first(): Item | undefined {
    return this.#first?.item;
  }

  push(item: Item): void {
    this.#link({ item, before: this.#last, after: undefined });
  }

  unshift(item: Item): void {
    this.#link({ item, before: undefined, after: this.#first });
  }

  delete(item: Item): boolean {
    const link = this.#links.get(item);
    if (!link) return false;
    if (link.before) link.before.after = link.after;
    else this.#first = link.after;
    if (link.after) link.after.before = link.before;
    else this.#last = link.before;
    return this.#links.delete(item);
  }

  findLast(matches: (item: Item) => boolean): Item | undefined {
    let link = this.#last;
    while (link && !matches(link.item)) link = link.before;
    return link?.item;
  }

  #link(link: Link<Item>): void {
    if (link.before) link.before.after = link;
    else this.#first = link;
    if (link.after) link.after.before = link;
    else this.#last = link;
    this.#links.set(link.item, link);
  }
}

interface Link<Item> {
  item: Item;
  before: Link<Item> | undefined;
  after: Link<Item> | undefined;
}
