/** Degrees of visual angle, from a card's width and the blind spot (Li et al., 2020). */

export const CARD_WIDTH_MM = 85.6;
const BLIND_SPOT_DEG = 13.5;
const [NEAREST_MM, FURTHEST_MM] = [200, 1200];
/** Presses further apart than this share of their mean did not all mark the blind spot. */
const WIDEST_RANGE = 0.35;

export interface Calibration {
  px_per_mm: number;
  viewing_distance_mm: number;
}

/** In the screen's own pixels, so that a change of zoom does not change what is shown. */
let screenPxToEye: number | undefined;

function radians(degrees: number): number {
  return (degrees * Math.PI) / 180;
}

/** Undefined if the gaps between the square and the dot give no believable distance. */
export function measure(cardWidthPx: number, gapsPx: number[]): Calibration | undefined {
  const pxPerMm = cardWidthPx / CARD_WIDTH_MM;
  const meanPx = gapsPx.reduce((sum, gap) => sum + gap) / gapsPx.length;
  const distanceMm = meanPx / pxPerMm / Math.tan(radians(BLIND_SPOT_DEG));
  const isSteady = Math.max(...gapsPx) - Math.min(...gapsPx) <= WIDEST_RANGE * meanPx;
  if (!isSteady || distanceMm < NEAREST_MM || distanceMm > FURTHEST_MM) return undefined;
  return { px_per_mm: Number(pxPerMm.toFixed(3)), viewing_distance_mm: Math.round(distanceMm) };
}

export function useDistance(screenPx: number | undefined): void {
  screenPxToEye = screenPx;
}

/** The height at which to show a plan's images, in CSS pixels. */
export function imageHeightPx(plan: {
  image_height_px: number;
  image_height_deg?: number;
}): number {
  if (!screenPxToEye || !plan.image_height_deg) return plan.image_height_px;
  const halfPx = (screenPxToEye / devicePixelRatio) * Math.tan(radians(plan.image_height_deg / 2));
  return Math.round(2 * halfPx);
}

/** Of the picture in a canvas, which a small window may have shrunk. */
export function shownHeightDeg(canvas: HTMLCanvasElement): number | undefined {
  if (!screenPxToEye) return undefined;
  const box = canvas.getBoundingClientRect();
  const heightPx = Math.min(box.height, (box.width * canvas.height) / canvas.width);
  const half = Math.atan((heightPx * devicePixelRatio) / 2 / screenPxToEye);
  return Number(((2 * half) / radians(1)).toFixed(2));
}
