/** The card, then the blind spot. Someone who cannot do them goes on without. */

import { find } from "../html";
import { recall, remember } from "../memory";
import type { Run } from "../payloads";
import { BlindSpotPlugin } from "../plugins/blind-spot";
import { choosing, doing, type Timeline } from "../screens";
import type { Session } from "../session";
import { text } from "../texts";
import { type Calibration, CARD_WIDTH_MM, measure, useDistance } from "./geometry";

const MAX_TRIES = 3;
const USUAL_PX_PER_MM = 96 / 25.4;

export function calibration(session: Session, run: Run): Timeline {
  const { settled_questions, skipped_phases } = run.progress;
  const step = run.questions.find(({ kind }) => kind === "calibration")?.step;
  if (!step || skipped_phases.includes("Calibration")) return [];
  // Kept by the browser and not the server, since it holds only for this screen.
  const earlier = recall("calibration", session.token);
  if (earlier !== null && settled_questions.includes(step)) {
    useDistance(Number(earlier) || undefined);
    return [];
  }

  let cardWidthPx = Math.round(CARD_WIDTH_MM * USUAL_PX_PER_MM);
  let [tries, isWilling] = [0, true];
  let result: Calibration | undefined;
  const asking = (html: () => string) =>
    choosing(html, [text("continue_button"), text("cannot_calibrate_button")], (index) => {
      isWilling = index === 0;
    });
  const ifWilling = (trial: Timeline[number]) => ({
    timeline: [trial],
    conditional_function: () => isWilling,
  });

  const card = {
    ...asking(
      () => `${text("card_instructions")}
        <label class="comment">${text("card_slider_label")}
          <input type="range" min="150" max="700" value="${cardWidthPx}"></label>
        <div class="bank-card" style="width: ${cardWidthPx}px"></div>`,
    ),
    css_classes: ["card", "calibration"],
    on_load: () => {
      const slider = find(document, "#task input", HTMLInputElement);
      slider.oninput = () => {
        cardWidthPx = slider.valueAsNumber;
        find(document, ".bank-card", HTMLElement).style.width = `${cardWidthPx}px`;
      };
    },
  };
  const advice = asking(() => {
    const retry = tries > 0 ? `<p class="alert" role="alert">${text("blind_spot_retry")}</p>` : "";
    return text("blind_spot_instructions") + retry;
  });
  const blindSpot = {
    type: BlindSpotPlugin,
    px_per_mm: () => cardWidthPx / CARD_WIDTH_MM,
    button_html: text("cannot_calibrate_button"),
    on_finish: ({ gaps_px }: { gaps_px: number[] }) => {
      tries++;
      isWilling = gaps_px.length > 0;
      result = isWilling ? measure(cardWidthPx, gaps_px) : undefined;
    },
  };
  const save = () => {
    const screenPx = result && result.viewing_distance_mm * result.px_per_mm * devicePixelRatio;
    useDistance(screenPx);
    remember("calibration", session.token, String(screenPx ?? 0));
    return session.record({
      kind: "calibration",
      step,
      response: result ? JSON.stringify(result) : "",
    });
  };
  return [
    card,
    {
      timeline: [ifWilling(advice), ifWilling(blindSpot)],
      loop_function: () => isWilling && !result && tries < MAX_TRIES,
    },
    doing(save),
  ];
}
