import { type JsPsych, type JsPsychPlugin, ParameterType, type TrialType } from "jspsych";

import { shownHeightDeg } from "../calibration/geometry";
import { find } from "../html";
import type { Answer } from "../payloads";
import { nextPress, numberKeyIndex } from "../presses";
import { nextSeenFrame, shield, timesCovered } from "../timing/cover";
import { type Durations, type Phase, present } from "../timing/frames";
import { PaintClock } from "../timing/paint-clock";
import { timesHidden } from "../timing/visibility";
import { choiceButtons, tidy } from "./pictures";

export interface TimedImageTrial extends Durations {
  /** Must resolve to a wholly decoded image. Nothing is shown until it does. */
  load: () => Promise<ImageBitmap>;
  /** Runs when the participant starts the trial. The fixation waits for it. */
  on_showing: () => Promise<void>;
  image_height_px: number;
  choices: string[];
  start_html: string;
  hint_html: string;
  question_html: string;
}

const MASK_PATCHES = 400;

const info = {
  name: "psychlab-timed-image",
  version: "1.0.0",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_showing: { type: ParameterType.FUNCTION },
    fixation_ms: { type: ParameterType.FLOAT },
    image_ms: { type: ParameterType.FLOAT },
    mask_ms: { type: ParameterType.FLOAT, default: 0 },
    blank_ms: { type: ParameterType.FLOAT },
    image_height_px: { type: ParameterType.INT },
    choices: { type: ParameterType.STRING, array: true },
    start_html: { type: ParameterType.HTML_STRING },
    hint_html: { type: ParameterType.HTML_STRING },
    question_html: { type: ParameterType.HTML_STRING },
  },
  data: { answer: { type: ParameterType.OBJECT } },
} as const;

/** Start, fixation, a brief image, any mask, a blank, a choice; and a measurement of them. */
export class TimedImagePlugin implements JsPsychPlugin<typeof info> {
  static info = info;

  constructor(readonly jsPsych: JsPsych) {}

  async trial(
    display: HTMLElement,
    parameters: TrialType<typeof info>,
  ): Promise<{ answer: Answer }> {
    const trial = parameters as unknown as TimedImageTrial;
    const stage = buildStage(display, trial, await trial.load());
    const start = find(stage, ".start button", HTMLElement);
    start.focus({ preventScroll: true });
    await nextPress([start], (code) => (code === "Space" ? 0 : undefined), 0);
    stage.dataset.phase = "fixation";
    await trial.on_showing();

    const clock = new PaintClock(stage);
    let timesHiddenBefore = 0;
    let lowerShield: (() => void) | undefined;
    const show = (phase: Phase) => {
      if (phase === "image") [timesHiddenBefore, lowerShield] = [timesHidden(), shield()];
      stage.dataset.phase = phase;
      if (phase !== "fixation") clock.mark(phase === "image" ? "image" : "after");
    };
    const timesUnseen = () => timesHidden() + timesCovered();
    const showing = await present({ nextFrame: nextSeenFrame, show, timesUnseen }, trial);
    const { began, frameMs } = showing;
    const painted = clock.imageMs().finally(lowerShield);

    const buttons = [...stage.querySelectorAll<HTMLElement>(".choice button")];
    const press = await nextPress(buttons, numberKeyIndex, began.choice);
    stage.dataset.phase = "answered";
    const paintedMs = await painted;
    const measuredMs = paintedMs ?? began.mask - began.image;
    return {
      answer: {
        response: trial.choices[press.index] ?? "",
        rt_ms: tidy(press.rtMs),
        input_method: press.method,
        height_deg: shownHeightDeg(find(stage, ".image", HTMLCanvasElement)),
        presentation: {
          measured_ms: tidy(measuredMs),
          frames: Math.round(measuredMs / frameMs),
          refresh_hz: tidy(1000 / frameMs),
          clock: paintedMs === undefined ? "animation_frame" : "presentation",
          fixation_ms: tidy(began.image - began.fixation),
          mask_ms: trial.mask_ms ? tidy(began.blank - began.mask) : undefined,
          blank_ms: tidy(began.choice - began.blank),
          longest_frame_ms: tidy(showing.longestFrameMs),
          tab_hidden: timesHidden() > timesHiddenBefore,
        },
      },
    };
  }
}

/** Every phase is laid out and the image drawn beforehand, so a change of phase costs little. */
function buildStage(display: HTMLElement, trial: TimedImageTrial, image: ImageBitmap): HTMLElement {
  display.innerHTML = `
    <div class="stage" data-phase="start">
      <div class="start">
        <button type="button" class="jspsych-btn">${trial.start_html}</button>
        <p>${trial.hint_html}</p>
      </div>
      <div class="fixation"></div>
      <canvas class="image" width="${image.width}" height="${image.height}"></canvas>
      <div class="choice"><p>${trial.question_html}</p><div>${choiceButtons(trial.choices)}</div></div>
    </div>`;
  const canvas = find(display, "canvas", HTMLCanvasElement);
  canvas.style.height = `${trial.image_height_px}px`;
  canvas.getContext("2d", { alpha: false })?.drawImage(image, 0, 0);
  if (trial.mask_ms) canvas.after(maskFor(canvas));
  image.close();
  return find(display, ".stage", HTMLElement);
}

/** Overlapping patches of random colours, drawn afresh so that no mask becomes familiar. */
function maskFor(image: HTMLCanvasElement): HTMLCanvasElement {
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
