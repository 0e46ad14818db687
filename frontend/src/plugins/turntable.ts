import { type JsPsych, type JsPsychPlugin, ParameterType, type TrialType } from "jspsych";

import { find } from "../html";
import { nextFrame } from "../timing/frames";
import { timesHidden } from "../timing/visibility";

/** At most this much exposure goes unrecorded if the browser is killed. */
const REPORT_EVERY_MS = 2000;
/** A longer gap between frames means a frozen screen or a sleeping computer. */
const LONGEST_COUNTED_FRAME_MS = 250;

const FLASH_SHAPES: Record<string, string> = {
  triangle: '<path d="M12 2 23 21H1z"/>',
  square: '<path d="M3 3h18v18H3z"/>',
  circle: '<circle cx="12" cy="12" r="10"/>',
  star: '<path d="m12 1 2.7 8.3h8.7l-7 5.1 2.7 8.3-7.1-5.1-7.1 5.1 2.7-8.3-7-5.1h8.7z"/>',
};

export interface TurntableTrial {
  /** The decoded frames of each object. The plugin closes them. */
  load: () => Promise<ImageBitmap[][]>;
  caption_html: string;
  duration_ms: number;
  /** Exposure before a reload, which counts towards the duration. */
  already_ms: number;
  turn_s: number;
  /** Without one, frames show at their own size. */
  height_px: number | null;
  flash: { shape: string; at_ms: number; duration_ms: number } | null;
  on_exposure: (durationMs: number) => void;
  on_flash: (durationMs: number) => void;
}

const info = {
  name: "psychlab-turntable",
  version: "1.0.0",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    caption_html: { type: ParameterType.HTML_STRING },
    duration_ms: { type: ParameterType.FLOAT },
    already_ms: { type: ParameterType.FLOAT },
    turn_s: { type: ParameterType.FLOAT },
    height_px: { type: ParameterType.INT, default: null },
    flash: { type: ParameterType.OBJECT, default: null },
    on_exposure: { type: ParameterType.FUNCTION },
    on_flash: { type: ParameterType.FUNCTION },
  },
  data: { exposure_ms: { type: ParameterType.FLOAT } },
} as const;

/** Objects turning side by side under a name. Its clock runs only while they can be seen. */
export class TurntablePlugin implements JsPsychPlugin<typeof info> {
  static info = info;

  constructor(readonly jsPsych: JsPsych) {}

  async trial(
    display: HTMLElement,
    parameters: TrialType<typeof info>,
  ): Promise<{ exposure_ms: number }> {
    const trial = parameters as unknown as TurntableTrial;
    const objects = await trial.load();
    const draw = buildStage(display, trial, objects);
    const { flash } = trial;

    let exposureMs = trial.already_ms;
    let reportedMs = exposureMs;
    let flashedMs = 0;
    const report = () => {
      // Rounded up, so that the parts of a whole exposure never add up to less than it.
      if (exposureMs > reportedMs)
        trial.on_exposure(Math.ceil((exposureMs - reportedMs) * 10) / 10);
      reportedMs = exposureMs;
    };
    document.addEventListener("visibilitychange", report);

    let previous = await nextFrame();
    while (exposureMs < trial.duration_ms) {
      const isFlashing =
        flash !== null && exposureMs >= flash.at_ms && exposureMs < flash.at_ms + flash.duration_ms;
      if (!isFlashing && flashedMs > 0) {
        trial.on_flash(Math.round(flashedMs));
        flashedMs = 0;
      }
      draw(exposureMs, isFlashing);

      const timesHiddenBefore = timesHidden();
      const now = await nextFrame();
      const wasSeen = !document.hidden && timesHidden() === timesHiddenBefore;
      const seenMs = wasSeen ? Math.min(now - previous, LONGEST_COUNTED_FRAME_MS) : 0;
      previous = now;
      exposureMs += seenMs;
      if (isFlashing) flashedMs += seenMs;
      if (exposureMs - reportedMs >= REPORT_EVERY_MS) report();
    }

    if (flashedMs > 0) trial.on_flash(Math.round(flashedMs));
    report();
    document.removeEventListener("visibilitychange", report);
    for (const frame of objects.flat()) frame.close();
    return { exposure_ms: exposureMs };
  }
}

function buildStage(display: HTMLElement, trial: TurntableTrial, objects: ImageBitmap[][]) {
  const style = trial.height_px ? `height: ${trial.height_px}px` : "";
  const canvases = objects.map(
    ([first]) =>
      `<canvas width="${first?.width ?? 0}" height="${first?.height ?? 0}" style="${style}"></canvas>`,
  );
  display.innerHTML = `
    <div class="training">
      <h1>${trial.caption_html}</h1>
      <svg viewBox="0 0 24 24" aria-hidden="true">${FLASH_SHAPES[trial.flash?.shape ?? ""] ?? ""}</svg>
      <div class="turntables">${canvases.join("")}</div>
      <progress max="${trial.duration_ms}" aria-hidden="true"></progress>
    </div>`;
  const contexts = [...display.querySelectorAll("canvas")].map((each) => each.getContext("2d"));
  const shape = find(display, "svg", SVGElement);
  const bar = find(display, "progress", HTMLProgressElement);
  const drawn: (ImageBitmap | undefined)[] = [];

  return (exposureMs: number, isFlashing: boolean) => {
    const turns = exposureMs / 1000 / trial.turn_s;
    objects.forEach((frames, index) => {
      const frame = frames[Math.floor(turns * frames.length) % frames.length];
      if (!frame || frame === drawn[index]) return;
      contexts[index]?.drawImage(frame, 0, 0);
      drawn[index] = frame;
      bar.value = exposureMs;
    });
    shape.classList.toggle("flashing", isFlashing);
  };
}
