/** What kind of device this is. A user agent alone cannot say, since tablets pose as computers. */

export type DeviceKind = "computer" | "tablet" | "phone";

/** Android draws its own line between phones and tablets here. */
const NARROWEST_TABLET_PX = 600;

export interface DeviceSigns {
  userAgent: string;
  platform: string;
  touchPoints: number;
  isMainPointerCoarse: boolean;
  /** Any pointer that is fine and can hover: a mouse, a trackpad, or some pens. */
  hasMouse: boolean;
  screenShortSidePx: number;
}

export function readDeviceSigns(): DeviceSigns {
  return {
    userAgent: navigator.userAgent,
    platform: navigator.platform,
    touchPoints: navigator.maxTouchPoints,
    isMainPointerCoarse: matchMedia("(pointer: coarse)").matches,
    hasMouse: matchMedia("(any-pointer: fine) and (any-hover: hover)").matches,
    screenShortSidePx: Math.min(screen.width, screen.height),
  };
}

export function deviceKind(signs: DeviceSigns): DeviceKind {
  if (!isHandheld(signs)) return "computer";
  const saysPhone = signs.userAgent.includes("Mobi") && !signs.userAgent.includes("iPad");
  return saysPhone || signs.screenShortSidePx < NARROWEST_TABLET_PX ? "phone" : "tablet";
}

function isHandheld(signs: DeviceSigns): boolean {
  const { userAgent, platform, touchPoints, isMainPointerCoarse, hasMouse } = signs;
  if (/Android|iPad|Mobi/.test(userAgent)) return true;
  if (touchPoints === 0) return false;
  // An iPad calls itself a Mac, and may have a trackpad. A Mac reports no touch points.
  if (userAgent.includes("Macintosh")) return true;
  // Some touch-screen laptops name the screen as their main pointer, so any mouse counts.
  if (/Windows|CrOS/.test(userAgent)) return !hasMouse;
  // Android calls itself Linux when it asks for desktop sites, and may have a pen or a mouse.
  return isMainPointerCoarse || /arm|aarch/i.test(platform);
}
