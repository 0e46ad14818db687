/** Tells computers from tablets and phones. Tablets often pose as computers in the user agent. */

export type DeviceKind = "computer" | "tablet" | "phone";

/** Android divides phones from tablets at this width. */
const NARROWEST_TABLET_PX = 600;

export interface DeviceTraits {
  userAgent: string;
  platform: string;
  touchPoints: number;
  isMainPointerCoarse: boolean;
  /** A trackpad counts as a mouse, and so do some pens. */
  hasMouse: boolean;
  screenShortSidePx: number;
}

export function readDeviceTraits(): DeviceTraits {
  return {
    userAgent: navigator.userAgent,
    platform: navigator.platform,
    touchPoints: navigator.maxTouchPoints,
    isMainPointerCoarse: matchMedia("(pointer: coarse)").matches,
    hasMouse: matchMedia("(any-pointer: fine) and (any-hover: hover)").matches,
    screenShortSidePx: Math.min(screen.width, screen.height),
  };
}

export function deviceKind(traits: DeviceTraits): DeviceKind {
  if (!isHandheld(traits)) return "computer";
  const saysPhone = traits.userAgent.includes("Mobi") && !traits.userAgent.includes("iPad");
  return saysPhone || traits.screenShortSidePx < NARROWEST_TABLET_PX ? "phone" : "tablet";
}

function isHandheld(traits: DeviceTraits): boolean {
  const { userAgent, platform, touchPoints, isMainPointerCoarse, hasMouse } = traits;
  if (/Android|iPad|Mobi/.test(userAgent)) return true;
  if (touchPoints === 0) return false;
  // An iPad calls itself a Mac, and may have a trackpad. A Mac reports no touch points.
  if (userAgent.includes("Macintosh")) return true;
  // Some touch-screen laptops name the screen as their main pointer, so any mouse counts.
  if (/Windows|CrOS/.test(userAgent)) return !hasMouse;
  // Android calls itself Linux when it asks for desktop sites, and may have a pen or a mouse.
  return isMainPointerCoarse || /arm|aarch/i.test(platform);
}
