import { ParameterType } from "jspsych";

import { shownHeightDeg } from "../screens/calibration/geometry";
import { find } from "../screens/html";
import { definePlugin } from "../screens/plugin";
import { type Durations, type Phase, present } from "../timing/frames";
import { PaintClock } from "../timing/paint-clock";
import { nextPress, numberKeyIndex } from "../timing/presses";
import * as visibility from "../timing/visibility";
import type { Answer } from "../transport/payloads";
import { choiceButtons, roundToHundredths } from "./elements";

export interface TimedImageTrial extends Durations {
  /** This must resolve to a fully decoded image. Nothing is shown until it does. */
  load: () => Promise<ImageBitmap>;
  /** This runs when the participant starts the trial, and the fixation waits for it. */
  on_showing: () => Promise<void>;
  /** This is asked once the image has loaded. If it is false, the fixation begins at once. */
  needs_start?: () => boolean;
  image_height_px: number;
  /** A label comes and goes with the image. */
  label_html?: string;
  /** Without choices the trial ends after the blank, and its answer has only the measurements. */
  choices: string[];
  start_html: string;
  hint_html: string;
  question_html: string;
}

export type Measurements = Pick<Answer, "height_deg" | "presentation">;

const MASK_PATCHES = 400;

/** Shows and times a fixation, a brief image, any mask and a blank, and then takes a choice. */
export const TimedImagePlugin = definePlugin<TimedImageTrial>({
  name: "psychlab-timed-image",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_showing: { type: ParameterType.FUNCTION },
    needs_start: { type: ParameterType.FUNCTION, default: () => true },
    fixation_ms: { type: ParameterType.FLOAT },
    image_ms: { type: ParameterType.FLOAT },
    mask_ms: { type: ParameterType.FLOAT },
    blank_ms: { type: ParameterType.FLOAT },
    image_height_px: { type: ParameterType.INT },
    label_html: { type: ParameterType.HTML_STRING, default: "" },
    choices: { type: ParameterType.STRING, array: true },
    start_html: { type: ParameterType.HTML_STRING },
    hint_html: { type: ParameterType.HTML_STRING },
    question_html: { type: ParameterType.HTML_STRING },
  },
  data: { answer: { type: ParameterType.OBJECT } },

  async trial(display, trial) {
    const layout = buildLayout(display, trial, await trial.load());
    if (trial.needs_start?.()) {
      const start = find(layout, ".start button", HTMLElement);
      start.focus({ preventScroll: true });
      await nextPress([start], (code) => (code === "Space" ? 0 : undefined), 0);
    }
    layout.dataset.phase = "fixation";
    await trial.on_showing();

    const buttons = [...layout.querySelectorAll<HTMLElement>(".choice button")];
    const asks = buttons.length > 0;
    const clock = new PaintClock(layout);
    let timesHiddenBefore = 0;
    let endProtection: (() => void) | undefined;
    const show = (phase: Phase) => {
      if (phase === "image") {
        timesHiddenBefore = visibility.timesHidden();
        endProtection = visibility.protectStimulus();
      }
      layout.dataset.phase = phase === "choice" && !asks ? "blank" : phase;
      if (phase !== "fixation") clock.mark(phase === "image" ? "image" : "after");
    };
    const timesUnseen = () => visibility.timesHidden() + visibility.timesCovered();
    const screen = { nextFrame: visibility.nextVisibleFrame, show, timesUnseen };
    const { onsetsMs, frameMs, longestFrameMs } = await present(screen, trial);
    const painted = clock.imageMs().finally(endProtection);

    const press = asks && (await nextPress(buttons, numberKeyIndex, onsetsMs.choice));
    layout.dataset.phase = "answered";
    const paintedMs = await painted;
    const measuredMs = paintedMs ?? onsetsMs.mask - onsetsMs.image;
    const measurements: Measurements = {
      height_deg: shownHeightDeg(find(layout, ".image", HTMLCanvasElement)),
      presentation: {
        measured_ms: roundToHundredths(measuredMs),
        frames: Math.round(measuredMs / frameMs),
        refresh_hz: roundToHundredths(1000 / frameMs),
        clock: paintedMs === undefined ? "animation_frame" : "presentation",
        fixation_ms: roundToHundredths(onsetsMs.image - onsetsMs.fixation),
        mask_ms: trial.mask_ms ? roundToHundredths(onsetsMs.blank - onsetsMs.mask) : null,
        blank_ms: roundToHundredths(onsetsMs.choice - onsetsMs.blank),
        longest_frame_ms: roundToHundredths(longestFrameMs),
        tab_hidden: visibility.timesHidden() > timesHiddenBefore,
      },
    };
    if (!press) return { answer: measurements };
    const answer: Answer = {
      response: trial.choices[press.index] ?? "",
      rt_ms: roundToHundredths(press.rtMs),
      input_method: press.method,
      ...measurements,
    };
    return { answer };
  },
});

/** Every phase is laid out and the image drawn beforehand, so a change of phase costs little. */
function buildLayout(display: HTMLElement, trial: TimedImageTrial, image: ImageBitmap) {
  display.innerHTML = `
    <div class="timed-trial" data-phase="start" style="--image-height: ${trial.image_height_px}px">
      <div class="start">
        <button type="button" class="jspsych-btn">${trial.start_html}</button>
        <p>${trial.hint_html}</p>
      </div>
      <div class="fixation"></div>
      <canvas class="image" width="${image.width}" height="${image.height}"></canvas>
      ${trial.label_html ? `<h1 class="label">${trial.label_html}</h1>` : ""}
      <div class="choice"><p>${trial.question_html}</p><div>${choiceButtons(trial.choices)}</div></div>
    </div>`;
  const canvas = find(display, "canvas", HTMLCanvasElement);
  canvas.style.height = `${trial.image_height_px}px`;
  canvas.getContext("2d", { alpha: false })?.drawImage(image, 0, 0);
  if (trial.mask_ms) canvas.after(drawMask(canvas));
  image.close();
  return find(display, ".timed-trial", HTMLElement);
}

/** Draws patches of random colours, afresh for each trial so that no mask becomes familiar. */
function drawMask(image: HTMLCanvasElement): HTMLCanvasElement {
  const mask = image.cloneNode() as HTMLCanvasElement;
  mask.className = "mask";
  const context = mask.getContext("2d");
  const upTo = (most: number) => Math.round(Math.random() * most);
  for (let patch = 0; context && patch < MASK_PATCHES; patch++) {
    const side = () => mask.height / 20 + upTo(mask.height / 5);
    const [width, height] = [side(), side()];
    context.fillStyle = `rgb(${upTo(255)} ${upTo(255)} ${upTo(255)})`;
    context.fillRect(upTo(mask.width) - width / 2, upTo(mask.height) - height / 2, width, height);
  }
  return mask;
}
