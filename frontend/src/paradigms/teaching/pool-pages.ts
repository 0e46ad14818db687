/** Divides the history pool into pages, which can be narrowed to one label. */

export class PoolPages<Example extends { label: string }> {
  private matching: Example[];
  /** Pages count back from the newest, which is 0 and is always full. */
  private page = 0;

  constructor(
    private readonly examples: Example[],
    private readonly size: number,
  ) {
    this.matching = examples;
  }

  get hasEarlier(): boolean {
    return this.range.first > 1;
  }

  get hasLater(): boolean {
    return this.page > 0;
  }

  /** The examples in view have these numbers, counting from 1, among the `count` that match. */
  get range(): { first: number; last: number; count: number } {
    const count = this.matching.length;
    const last = count - this.page * this.size;
    return { first: Math.max(last - this.size, 0) + 1, last, count };
  }

  inView(): Example[] {
    return this.matching.slice(this.range.first - 1, this.range.last);
  }

  /** Returns whether there was a page to turn to. */
  turn(direction: "earlier" | "later"): boolean {
    const canTurn = direction === "earlier" ? this.hasEarlier : this.hasLater;
    if (canTurn) this.page += direction === "earlier" ? 1 : -1;
    return canTurn;
  }

  /** Goes to the newest examples with this label, or with any if it is undefined. */
  filter(label: string | undefined): void {
    this.matching = this.examples.filter((each) => label === undefined || each.label === label);
    this.page = 0;
  }
}
