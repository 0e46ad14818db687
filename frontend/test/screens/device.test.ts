import { expect, test } from "vitest";

import { deviceKind, type DeviceTraits } from "../../src/screens/device";

const MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Version/18.0 Safari/605.1.15";
const IPAD = "Mozilla/5.0 (iPad; CPU OS 18_0 like Mac OS X) CriOS/140.0 Mobile/15E148";
const WINDOWS = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/140.0.0.0 Safari/537.36";
const CHROME_OS = "Mozilla/5.0 (X11; CrOS x86_64 14541.0.0) Chrome/140.0.0.0 Safari/537.36";
const LINUX = "Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0.0.0 Safari/537.36";
const ANDROID = "Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0.0.0 Safari/537.36";
const ARM = { platform: "Linux armv81" };
const MOUSE = { touchPoints: 0, isMainPointerCoarse: false, hasMouse: true };
const TOUCH = { touchPoints: 5, isMainPointerCoarse: true, hasMouse: false };
const BOTH = { ...MOUSE, touchPoints: 5 };
const TOUCH_FIRST = { ...TOUCH, hasMouse: true };

test.each<[string, string, string, Partial<DeviceTraits>]>([
  ["a Mac", "computer", MAC, MOUSE],
  ["a computer with only a keyboard", "computer", WINDOWS, { hasMouse: false }],
  ["a touch-screen laptop", "computer", WINDOWS, BOTH],
  ["a laptop that names its screen first", "computer", WINDOWS, TOUCH_FIRST],
  ["a touch-screen Linux laptop", "computer", LINUX, BOTH],
  ["a touch-screen Chromebook", "computer", CHROME_OS, { ...BOTH, ...ARM }],
  ["an iPad", "tablet", MAC, TOUCH],
  ["an iPad with a trackpad", "tablet", MAC, BOTH],
  ["Chrome on an iPad", "tablet", IPAD, TOUCH],
  ["an Android tablet with a mouse", "tablet", ANDROID, BOTH],
  ["an Android tablet that asks for desktop sites", "tablet", LINUX, TOUCH],
  ["the same with a pen", "tablet", LINUX, TOUCH_FIRST],
  ["the same with a trackpad", "tablet", LINUX, { ...BOTH, ...ARM }],
  ["a Windows tablet without its keyboard", "tablet", WINDOWS, TOUCH],
  ["an Android phone", "phone", `${ANDROID} Mobile`, TOUCH],
  ["an iPhone that asks for desktop sites", "phone", MAC, { ...TOUCH, screenShortSidePx: 390 }],
])("%s is a %s", (_, kind, userAgent, traits) => {
  const usual = { ...MOUSE, platform: "", screenShortSidePx: 800 };
  expect(deviceKind({ ...usual, userAgent, ...traits })).toBe(kind);
});
