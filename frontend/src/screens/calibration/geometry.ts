/** Computes visual angles from a bank card's width and the blind spot (Li et al., 2020). */

export const CARD_WIDTH_MM = 85.6;
const BLIND_SPOT_DEG = 13.5;
const [NEAREST_MM, FURTHEST_MM] = [200, 1200];
/** Presses further apart than this share of their mean did not all mark the blind spot. */
const WIDEST_RANGE = 0.35;

export interface Calibration {
  px_per_mm: number;
  viewing_distance_mm: number;
}

/** The distance is in device pixels, so that zooming does not change an image's size. */
let viewingDistancePx: number | undefined;

function radians(degrees: number): number {
  return (degrees * Math.PI) / 180;
}

/** Returns undefined if the gaps between the square and the dot give no believable distance. */
export function computeCalibration(cardWidthPx: number, gapsPx: number[]): Calibration | undefined {
  const pxPerMm = cardWidthPx / CARD_WIDTH_MM;
  const meanPx = gapsPx.reduce((sum, gap) => sum + gap) / gapsPx.length;
  const distanceMm = meanPx / pxPerMm / Math.tan(radians(BLIND_SPOT_DEG));
  const isSteady = Math.max(...gapsPx) - Math.min(...gapsPx) <= WIDEST_RANGE * meanPx;
  if (!isSteady || distanceMm < NEAREST_MM || distanceMm > FURTHEST_MM) return undefined;
  return { px_per_mm: Number(pxPerMm.toFixed(3)), viewing_distance_mm: Math.round(distanceMm) };
}

export function setViewingDistance(devicePx: number | undefined): void {
  viewingDistancePx = devicePx;
}

/** Returns the height at which to show a plan's images, in CSS pixels. */
export function imageHeightPx(plan: {
  image_height_px: number;
  image_height_deg?: number;
}): number {
  if (!viewingDistancePx || !plan.image_height_deg) return plan.image_height_px;
  const halfPx =
    (viewingDistancePx / devicePixelRatio) * Math.tan(radians(plan.image_height_deg / 2));
  return Math.round(2 * halfPx);
}

/** Measures the picture as it is shown, since a small window may have shrunk it. */
export function shownHeightDeg(canvas: HTMLCanvasElement): number | null {
  if (!viewingDistancePx) return null;
  const box = canvas.getBoundingClientRect();
  const heightPx = Math.min(box.height, (box.width * canvas.height) / canvas.width);
  const half = Math.atan((heightPx * devicePixelRatio) / 2 / viewingDistancePx);
  return Number(((2 * half) / radians(1)).toFixed(2));
}
