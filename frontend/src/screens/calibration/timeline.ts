/** Measures the screen with a bank card and the distance by the blind spot. Both can be skipped. */

import type { Session } from "../../session";
import { readLocal, writeLocal } from "../../transport/local-storage";
import type { Run } from "../../transport/payloads";
import { find } from "../html";
import { actionStep, choiceStep, type Timeline } from "../steps";
import { text } from "../texts";
import { BlindSpotPlugin } from "./blind-spot";
import {
  type Calibration,
  CARD_WIDTH_MM,
  computeCalibration,
  setViewingDistance,
} from "./geometry";

const MAX_TRIES = 3;
const USUAL_PX_PER_MM = 96 / 25.4;

export function calibration(session: Session, run: Run): Timeline {
  const { settled_questions, skipped_phases } = run.progress;
  const step = run.questions.find(({ kind }) => kind === "calibration")?.step;
  if (!step || skipped_phases.includes("Calibration")) return [];
  // The browser keeps the result, since it holds only for this screen.
  const earlier = readLocal("calibration", session.token);
  if (earlier !== null && settled_questions.includes(step)) {
    setViewingDistance(Number(earlier) || undefined);
    return [];
  }

  let cardWidthPx = Math.round(CARD_WIDTH_MM * USUAL_PX_PER_MM);
  let [tries, isWilling] = [0, true];
  let result: Calibration | undefined;
  const skippableStep = (html: () => string) =>
    choiceStep(html, [text("continue_button"), text("cannot_calibrate_button")], (index) => {
      isWilling = index === 0;
    });
  const ifWilling = (trial: Timeline[number]) => ({
    timeline: [trial],
    conditional_function: () => isWilling,
  });

  const card = {
    ...skippableStep(
      () => `${text("card_instructions")}
        <label class="field-label">${text("card_slider_label")}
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
  const instructions = skippableStep(() => {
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
      result = isWilling ? computeCalibration(cardWidthPx, gaps_px) : undefined;
    },
  };
  const save = () => {
    const devicePx = result && result.viewing_distance_mm * result.px_per_mm * devicePixelRatio;
    setViewingDistance(devicePx);
    writeLocal("calibration", session.token, String(devicePx ?? 0));
    return session.record({
      kind: "calibration",
      step,
      response: result ? JSON.stringify(result) : "",
    });
  };
  return [
    card,
    {
      timeline: [ifWilling(instructions), ifWilling(blindSpot)],
      loop_function: () => isWilling && !result && tries < MAX_TRIES,
    },
    actionStep(save),
  ];
}
