/** Takes a visitor through the device check and consent. The server stores nothing before that. */

import browserCheck from "@jspsych/plugin-browser-check";

import { ApiError, request, withRetries } from "../transport/api";
import { browserKey } from "../transport/ids";
import type { Device, DeviceRequirements, Enrolment, Welcome } from "../transport/payloads";
import { RecordStore } from "../transport/record-store";
import { deviceKind, readDeviceTraits } from "./device";
import { claimCodeHtml, withBusyNotice, withWaitNotice } from "./notices";
import { choiceStep, runTimeline } from "./steps";
import { setTexts, text } from "./texts";

/** A newcomer to a full site asks again about this often. */
const ASK_AGAIN_MS = 10_000;
const ASKS_PER_ARRIVAL = 6;

export interface StudyLink {
  study: string;
  recruitment: string | null;
}

interface BrowserFeatures {
  width: number;
  height: number;
  browser: string | null;
  browser_version: string | null;
  os: string | null;
}

export async function arrive(link: StudyLink): Promise<Welcome> {
  const welcome = await post<Welcome>(link, "arrivals");
  setTexts(welcome.texts);
  return welcome;
}

/** Resolves to the enrolment, or to the reason why the visitor does not take part. */
export async function enrol(
  link: StudyLink,
  welcome: Welcome,
): Promise<Enrolment | "no_consent" | "wrong_device"> {
  const features = await checkDevice(welcome.requirements);
  if (!features) return "wrong_device";
  if (!welcome.skips_consent && !(await askConsent())) return "no_consent";
  const consent = {
    consented_version: welcome.design_version,
    device: await describeDevice(features),
  };
  return (await askForPlace(link, consent)) ?? withBusyNotice(waitForPlace(link, consent));
}

/** Resolves to undefined while the site is full. */
async function askForPlace(link: StudyLink, consent: object): Promise<Enrolment | undefined> {
  try {
    return await post<Enrolment>(link, "enrolments", consent);
  } catch (error) {
    if (error instanceof ApiError && error.code === "site_busy") return undefined;
    throw error;
  }
}

async function waitForPlace(link: StudyLink, consent: object): Promise<Enrolment> {
  for (let asks = 1; ; asks++) {
    await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS * (0.5 + Math.random())));
    // A full site does not look at the study, so only an arrival shows that it has filled or closed.
    const earlier = asks % ASKS_PER_ARRIVAL === 0 ? (await arrive(link)).enrolment : null;
    const enrolment = earlier ?? (await askForPlace(link, consent));
    if (enrolment) return enrolment;
  }
}

export function meetsRequirements(requirements: DeviceRequirements): boolean {
  const isLargeEnough =
    innerWidth >= requirements.min_window_width_px &&
    innerHeight >= requirements.min_window_height_px;
  return isAllowedKind(requirements) && isLargeEnough;
}

/** Waits for a small window to be enlarged. Resolves to undefined if the device is unsuitable. */
export async function checkDevice(
  requirements: DeviceRequirements,
): Promise<BrowserFeatures | undefined> {
  if (!isAllowedKind(requirements)) return undefined;
  const [width, height] = [requirements.min_window_width_px, requirements.min_window_height_px];
  let accepted: BrowserFeatures | undefined;
  await runTimeline([
    {
      type: browserCheck,
      css_classes: ["card"],
      features: ["width", "height", "browser", "browser_version", "os"],
      minimum_width: width,
      minimum_height: height,
      window_resize_message: text("window_too_small", { width, height }) + claimCodeHtml(),
      resize_fail_button_text: text("cannot_resize_button"),
      inclusion_function: (features: BrowserFeatures) => {
        accepted = features;
        return true;
      },
      exclusion_message: () => "",
    },
  ]);
  return accepted;
}

function isAllowedKind(requirements: DeviceRequirements): boolean {
  return requirements.allow_mobile || deviceKind(readDeviceTraits()) === "computer";
}

function post<Reply>({ study, recruitment }: StudyLink, path: string, fields = {}): Promise<Reply> {
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  const body = { recruitment, parameters, browser_key: browserKey(), ...fields };
  return withWaitNotice(
    withRetries(() => request<Reply>(`studies/${study}/${path}`, undefined, body)),
    text("loading"),
  );
}

async function askConsent(): Promise<boolean> {
  let agreed = false;
  const buttons = [text("agree_button"), text("decline_button")];
  await runTimeline([choiceStep(text("consent"), buttons, (index) => (agreed = index === 0))]);
  return agreed;
}

async function describeDevice(features: BrowserFeatures): Promise<Device> {
  return {
    device_kind: deviceKind(readDeviceTraits()),
    browser: features.browser ?? "",
    browser_version: features.browser_version ?? "",
    os: features.os ?? "",
    window_width_px: features.width,
    window_height_px: features.height,
    pixel_ratio: devicePixelRatio,
    clock_step_ms: clockStepMs(),
    cross_origin_isolated: crossOriginIsolated,
    durable_outbox: (await RecordStore.open("")) !== undefined,
    is_automated: navigator.webdriver,
  };
}

/** Measures the smallest step of performance.now(), which browsers coarsen for privacy. */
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
