/** From the link to a place in the study. Nothing is stored until the visitor consents. */

import browserCheck from "@jspsych/plugin-browser-check";

import { call, persist } from "./api";
import { browserKey } from "./ids";
import { endWith, handBack, waitFor } from "./notices";
import type { Enrolment, Welcome } from "./payloads";
import { choosing, runTimeline } from "./screens";
import { Shelf } from "./shelf";
import { text, useTexts } from "./texts";

interface Features {
  width: number;
  height: number;
  mobile: boolean;
  browser: string | null;
  browser_version: string | null;
  os: string | null;
}

export async function enter(study: string, recruitment: string | null): Promise<Enrolment | null> {
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  const arrival = { recruitment, parameters, browser_key: browserKey() };
  const post = <Reply>(path: string, body: object) =>
    waitFor(
      persist(() => call<Reply>(`studies/${study}/${path}`, undefined, body)),
      text("loading"),
    );

  const welcome = await post<Welcome>("arrivals", arrival);
  useTexts(welcome.texts);
  const features = await checkDevice(welcome.requirements);
  if (!features) {
    void endWith(text("wrong_device") + handBack(welcome.exits.wrong_device));
    return null;
  }
  if (welcome.enrolment) return welcome.enrolment;
  if (!welcome.skips_consent && !(await askConsent())) {
    void endWith(text("declined") + handBack(welcome.exits.no_consent));
    return null;
  }
  const device = await describeDevice(features);
  return post<Enrolment>("enrolments", {
    ...arrival,
    consented_version: welcome.design_version,
    device,
  });
}

async function checkDevice(needs: Welcome["requirements"]): Promise<Features | undefined> {
  const [width, height] = [needs.min_window_width_px, needs.min_window_height_px];
  let accepted: Features | undefined;
  await runTimeline([
    {
      type: browserCheck,
      css_classes: ["card"],
      features: ["width", "height", "mobile", "browser", "browser_version", "os"],
      minimum_width: width,
      minimum_height: height,
      window_resize_message: text("window_too_small", { width, height }),
      resize_fail_button_text: text("cannot_resize_button"),
      inclusion_function: (features: Features) => {
        accepted = needs.allow_mobile || !features.mobile ? features : undefined;
        return true;
      },
      exclusion_message: () => "",
    },
  ]);
  return accepted;
}

async function askConsent(): Promise<boolean> {
  let agreed = false;
  const buttons = [text("agree_button"), text("decline_button")];
  await runTimeline([choosing(text("consent"), buttons, (index) => (agreed = index === 0))]);
  return agreed;
}

async function describeDevice(features: Features): Promise<object> {
  return {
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
