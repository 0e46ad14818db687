import { afterEach, beforeEach, expect, test, vi } from "vitest";

import { TrialImages } from "../../../src/paradigms/teaching/trial-images";
import { ImageLoader } from "../../../src/transport/images";
import type { TrialToShow } from "../../../src/transport/payloads";

const BUNDLE_SIZE = 50;
let requested: string[];

const trials = new Map(
  Array.from({ length: 200 }, (_, index) => {
    const image = {
      bundle: String(Math.floor(index / BUNDLE_SIZE)),
      bundle_size: BUNDLE_SIZE,
      offset: index % BUNDLE_SIZE,
    };
    return [index, { index, image } as TrialToShow];
  }),
);

function setUp(keepsAll: boolean) {
  const loader = new ImageLoader("token");
  const images = new TrialImages(loader, trials, keepsAll);
  /** Returns the bundles that looking ahead from the trial downloads. */
  const lookAhead = async (index: number) => {
    requested = [];
    images.lookAhead(index);
    await loader.settle();
    return requested.join();
  };
  return { images, lookAhead };
}

beforeEach(() => {
  requested = [];
  vi.stubGlobal("createImageBitmap", (blob: Blob) => Promise.resolve(blob));
  vi.stubGlobal("fetch", (url: string) => {
    requested.push(url.split("/")[4] ?? "");
    // Each image is empty, so only its length of zero is sent.
    return Promise.resolve(new Response(new Uint8Array(4 * BUNDLE_SIZE)));
  });
});
afterEach(() => vi.unstubAllGlobals());

test("a long list loads one bundle ahead", async () => {
  const { lookAhead } = setUp(false);
  const downloads: Record<number, string> = {};
  for (const index of trials.keys()) {
    const names = await lookAhead(index);
    if (names) downloads[index] = names;
  }
  expect(downloads).toEqual({ 0: "0,1", 50: "2", 100: "3" });
});

test.each([
  [false, "0"],
  [true, ""],
])("past bundles are kept only for review (%s)", async (keepsAll, loadedAgain) => {
  const { lookAhead } = setUp(keepsAll);
  await lookAhead(0);
  await lookAhead(50);
  expect(await lookAhead(0)).toBe(loadedAgain);
});

test("a page of thumbnails from one bundle downloads it once", async () => {
  const { images } = setUp(true);
  await Promise.all([...trials.values()].slice(0, 20).map((trial) => images.decode(trial.image)));
  expect(requested).toEqual(["0"]);
});
