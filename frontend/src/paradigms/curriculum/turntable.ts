import { ParameterType } from "jspsych";

import { find } from "../../screens/html";
import { definePlugin } from "../../screens/plugin";
import { nextVisibleFrame, onVisibilityChange } from "../../timing/visibility";
import { type Schedule, TrainingClock } from "./training-clock";

const FLASH_SHAPES: Record<string, string> = {
  triangle: '<path d="M12 2 23 21H1z"/>',
  square: '<path d="M3 3h18v18H3z"/>',
  circle: '<circle cx="12" cy="12" r="10"/>',
  star: '<path d="m12 1 2.7 8.3h8.7l-7 5.1 2.7 8.3-7.1-5.1-7.1 5.1 2.7-8.3-7-5.1h8.7z"/>',
};

export interface TurntableTrial extends Schedule {
  /** This resolves to the decoded frames of each object, which the plugin closes. */
  load: () => Promise<ImageBitmap[][]>;
  caption_html: string;
  turn_s: number;
  /** If the height is null, the frames show at their own size. */
  height_px: number | null;
  flash: (Schedule["flash"] & { shape: string }) | null;
}

/** Shows objects turning side by side under a name. Only the time when they can be seen counts. */
export const TurntablePlugin = definePlugin<TurntableTrial>({
  name: "psychlab-turntable",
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
    was_flashed_elsewhere: { type: ParameterType.FUNCTION },
  },
  data: { exposure_ms: { type: ParameterType.FLOAT } },

  async trial(display, trial) {
    const objects = await trial.load();
    const draw = buildLayout(display, trial, objects);
    const clock = new TrainingClock(trial);
    const training = new AbortController();
    onVisibilityChange(() => clock.interrupt(performance.now()), training.signal);
    while (clock.advance(await nextVisibleFrame())) draw(clock.exposureMs, clock.isFlashing);
    training.abort();
    for (const frame of objects.flat()) frame.close();
    return { exposure_ms: clock.exposureMs };
  },
});

function buildLayout(display: HTMLElement, trial: TurntableTrial, objects: ImageBitmap[][]) {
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
