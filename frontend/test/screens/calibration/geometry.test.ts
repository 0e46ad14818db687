import { expect, test, vi } from "vitest";

import {
  imageHeightPx,
  computeCalibration,
  setViewingDistance,
} from "../../../src/screens/calibration/geometry";

// At 4 px a millimetre and 600 mm, 13.5° is 576 px.
const CARD_PX = 4 * 85.6;

test("a card and five gaps give the distance", () => {
  expect(computeCalibration(CARD_PX, [560, 592, 576, 570, 583])).toEqual({
    px_per_mm: 4,
    viewing_distance_mm: 600,
  });
});

test.each([[[130, 130, 130]], [[1500, 1500, 1500]], [[300, 576, 800]]])(
  "gaps of %j are not believed",
  (gapsPx) => expect(computeCalibration(CARD_PX, gapsPx)).toBeUndefined(),
);

test("degrees keep their size on the screen when the page is zoomed", () => {
  const plan = { image_height_px: 480, image_height_deg: 10 };
  vi.stubGlobal("devicePixelRatio", 1);
  expect(imageHeightPx(plan)).toBe(480);
  setViewingDistance(4 * 600);
  expect(imageHeightPx(plan)).toBe(420);
  vi.stubGlobal("devicePixelRatio", 2);
  expect(imageHeightPx(plan)).toBe(210);
});
