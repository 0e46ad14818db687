import { expect, test } from "vitest";

import { text, setTexts } from "../../src/screens/texts";

test("a value stays text, whatever it holds", () => {
  setTexts({ caption: "<b>{name}</b> {other}" });
  expect(text("caption", { name: '<img src="x">$&{other}' })).toBe(
    "<b>&lt;img src=&quot;x&quot;&gt;$&amp;{other}</b> {other}",
  );
});
