/** From the link to a place in the study. Nothing is stored until the visitor consents. */

import browserCheck from "@jspsych/plugin-browser-check";

import { call, persist } from "./api";
import { deviceKind, readDeviceSigns } from "./device";
import { browserKey } from "./ids";
import { reference, waitFor } from "./notices";
import type { Enrolment, Requirements, Welcome } from "./payloads";
import { choosing, runTimeline } from "./screens";
import { Shelf } from "./shelf";
import { text, useTexts } from "./texts";

export interface Link {
  study: string;
  recruitment: string | null;
}

interface Features {
  width: number;
  height: number;
  browser: string | null;
  browser_version: string | null;
  os: string | null;
}

export async function arrive(link: Link): Promise<Welcome> {
  const welcome = await post<Welcome>(link, "arrivals");
  useTexts(welcome.texts);
  return welcome;
}

/** Resolves to a place in the study, or to the reason why the visitor takes none. */
export async function enrol(
  link: Link,
  welcome: Welcome,
): Promise<Enrolment | keyof Welcome["exits"]> {
  const features = await checkDevice(welcome.requirements);
  if (!features) return "wrong_device";
  if (!welcome.skips_consent && !(await askConsent())) return "no_consent";
  return post<Enrolment>(link, "enrolments", {
    consented_version: welcome.design_version,
    device: await describeDevice(features),
  });
}

export function suitsStudy(needs: Requirements): boolean {
  const isLargeEnough =
    innerWidth >= needs.min_window_width_px && innerHeight >= needs.min_window_height_px;
  return isAllowedKind(needs) && isLargeEnough;
}

/** Waits for a small window to be enlarged. Resolves to nothing if the device will not do. */
export async function checkDevice(needs: Requirements): Promise<Features | undefined> {
  if (!isAllowedKind(needs)) return undefined;
  const [width, height] = [needs.min_window_width_px, needs.min_window_height_px];
  let accepted: Features | undefined;
  await runTimeline([
    {
      type: browserCheck,
      css_classes: ["card"],
      features: ["width", "height", "browser", "browser_version", "os"],
      minimum_width: width,
      minimum_height: height,
      window_resize_message: text("window_too_small", { width, height }) + reference(),
      resize_fail_button_text: text("cannot_resize_button"),
      inclusion_function: (features: Features) => {
        accepted = features;
        return true;
      },
      exclusion_message: () => "",
    },
  ]);
  return accepted;
}

function isAllowedKind(needs: Requirements): boolean {
  return needs.allow_mobile || deviceKind(readDeviceSigns()) === "computer";
}

function post<Reply>({ study, recruitment }: Link, path: string, more = {}): Promise<Reply> {
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  const body = { recruitment, parameters, browser_key: browserKey(), ...more };
  return waitFor(
    persist(() => call<Reply>(`studies/${study}/${path}`, undefined, body)),
    text("loading"),
  );
}

async function askConsent(): Promise<boolean> {
  let agreed = false;
  const buttons = [text("agree_button"), text("decline_button")];
  await runTimeline([choosing(text("consent"), buttons, (index) => (agreed = index === 0))]);
  return agreed;
}

async function describeDevice(features: Features): Promise<object> {
  return {
    device_kind: deviceKind(readDeviceSigns()),
    browser: features.browser ?? "",
    browser_version: features.browser_version ?? "",
    os: features.os ?? "",
    window_width_px: features.width,
    window_height_px: features.height,
    pixel_ratio: devicePixelRatio,
    clock_step_ms: clockStepMs(),
    cross_origin_isolated: crossOriginIsolated,
    durable_outbox: (await Shelf.open("")) !== undefined,
    is_automated: navigator.webdriver,
  };
}

/** The smallest tick of performance.now(), which browsers coarsen to protect privacy. */
function clockStepMs(): number | null {
  const ticks: number[] = [];
  let last = performance.now();
  for (let reads = 0; ticks.length < 5 && reads < 2_000_000; reads++) {
    const now = performance.now();
    if (now > last) ticks.push(now - last);
    last = now;
  }
  return ticks.length > 0 ? Number(Math.min(...ticks).toPrecision(2)) : null;
}
