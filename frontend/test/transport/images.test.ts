import { expect, test } from "vitest";

import { unpack } from "../../src/transport/images";

const BUNDLE = new Uint8Array([0, 0, 0, 2, 65, 66, 0, 0, 0, 3, 67, 68, 69]).buffer;

test("a bundle splits into its images", async () => {
  expect(await Promise.all(unpack(BUNDLE, 2).map((image) => image.text()))).toEqual(["AB", "CDE"]);
});

test("a bundle cut at any byte is rejected", () => {
  for (let length = 0; length < BUNDLE.byteLength; length++) {
    expect(() => unpack(BUNDLE.slice(0, length), 2)).toThrow();
  }
});
