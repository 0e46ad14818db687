import { type JsPsych, type JsPsychPlugin, ParameterType, type TrialType } from "jspsych";

import { find } from "../html";
import { nextPress, onwardKeyIndex } from "../presses";
import { hasStopped, isSeen, nextSeenFrame, onViewChange } from "../timing/cover";
import { Stopwatch } from "../timing/stopwatch";
import { figure, lesson, tidy } from "./pictures";

export interface Verdict {
  isRight: boolean;
  html: string;
  /** The plugin closes them. */
  pictures: { image: ImageBitmap; captionHtml: string }[];
}

export interface ImageFeedbackTrial {
  load: () => Promise<Verdict>;
  /** Called with the time on screen if the task stops before the participant has moved on. */
  on_interrupted: (durationMs: number) => void;
  image_height_px: number;
  button_html: string;
}

const info = {
  name: "psychlab-image-feedback",
  version: "1.0.0",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_interrupted: { type: ParameterType.FUNCTION },
    image_height_px: { type: ParameterType.INT },
    button_html: { type: ParameterType.HTML_STRING },
  },
  data: { duration_ms: { type: ParameterType.FLOAT } },
} as const;

/** Right or wrong, with the image and any explanation, until the participant moves on. */
export class ImageFeedbackPlugin implements JsPsychPlugin<typeof info> {
  static info = info;

  constructor(readonly jsPsych: JsPsych) {}

  async trial(
    display: HTMLElement,
    parameters: TrialType<typeof info>,
  ): Promise<{ duration_ms: number }> {
    const trial = parameters as unknown as ImageFeedbackTrial;
    const { isRight, html, pictures } = await trial.load();
    const shownAt = await nextSeenFrame();
    const heading = `<span role="status" class="verdict ${isRight ? "right" : "wrong"}">${html}</span>`;
    const onward = `<button type="button" class="jspsych-btn">${trial.button_html}</button>`;
    const stage = lesson(display, "feedback", trial.image_height_px, heading, onward);
    for (const { image, captionHtml } of pictures) {
      find(stage, ".figures", HTMLElement).append(figure(image, captionHtml));
      image.close();
    }
    const button = find(stage, "button", HTMLElement);
    button.focus({ preventScroll: true });

    let seenMs = 0;
    const stopwatch = new Stopwatch(
      () => (isSeen() ? "feedback" : undefined),
      (_, durationMs) => (seenMs += durationMs),
    );
    const reading = new AbortController();
    onViewChange(() => {
      if (!hasStopped()) return;
      reading.abort();
      trial.on_interrupted(tidy(seenMs));
    }, reading.signal);
    await nextPress([button], onwardKeyIndex, shownAt);
    reading.abort();
    stopwatch.stop();
    stage.dataset.phase = "answered";
    return { duration_ms: tidy(seenMs) };
  }
}
