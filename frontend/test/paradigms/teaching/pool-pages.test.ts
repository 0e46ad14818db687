import { expect, test } from "vitest";

import { PoolPages } from "../../../src/paradigms/teaching/pool-pages";

const examples = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ index, label: index % 3 ? "ash" : "elm" }));

test("turning back from the newest page meets each matching example once", () => {
  for (let count = 1; count <= 65; count++) {
    for (const label of [undefined, "elm"]) {
      const all = examples(count);
      const pages = new PoolPages(all, 10);
      pages.turn("earlier");
      pages.filter(label);
      expect(pages.turn("later")).toBe(false);
      const seen = pages.inView();
      while (pages.turn("earlier")) seen.unshift(...pages.inView());
      expect(seen).toEqual(all.filter((each) => !label || each.label === label));
    }
  }
});

test("the newest page is full, and the oldest has what is left", () => {
  const pages = new PoolPages(examples(23), 20);
  expect(pages.range).toEqual({ first: 4, last: 23, count: 23 });
  pages.turn("earlier");
  expect(pages.range).toEqual({ first: 1, last: 3, count: 23 });
  expect([pages.hasEarlier, pages.hasLater]).toEqual([false, true]);
});
