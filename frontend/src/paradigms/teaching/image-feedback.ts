import { ParameterType } from "jspsych";

import { find } from "../../screens/html";
import { definePlugin } from "../../screens/plugin";
import { continueKeyIndex, nextPress } from "../../timing/presses";
import { Stopwatch } from "../../timing/stopwatch";
import * as visibility from "../../timing/visibility";
import {
  continueButton,
  drawPictures,
  type Picture,
  roundToHundredths,
  teachingLayout,
} from "../elements";

export interface ImageFeedbackTrial {
  is_correct: boolean;
  feedback_html: string;
  /** The plugin closes the images once it has drawn them. */
  pictures: () => Picture[];
  /** This gets the time on screen if the task stops before the participant has moved on. */
  on_interrupted: (durationMs: number) => void;
  image_height_px: number;
  button_html: string;
}

/** Shows right or wrong, with any pictures, until the participant moves on. */
export const ImageFeedbackPlugin = definePlugin<ImageFeedbackTrial>({
  name: "psychlab-image-feedback",
  parameters: {
    is_correct: { type: ParameterType.BOOL },
    feedback_html: { type: ParameterType.HTML_STRING },
    pictures: { type: ParameterType.FUNCTION },
    on_interrupted: { type: ParameterType.FUNCTION },
    image_height_px: { type: ParameterType.INT },
    button_html: { type: ParameterType.HTML_STRING },
  },
  data: { duration_ms: { type: ParameterType.FLOAT } },

  async trial(display, trial) {
    const shownAt = await visibility.nextVisibleFrame();
    const verdict = trial.is_correct ? "correct" : "incorrect";
    const heading = `<span role="status" class="${verdict}">${trial.feedback_html}</span>`;
    const layout = teachingLayout(
      display,
      "feedback",
      trial.image_height_px,
      heading,
      continueButton(trial.button_html),
    );
    drawPictures(layout, trial.pictures());
    const button = find(layout, "button", HTMLElement);
    button.focus({ preventScroll: true });

    let seenMs = 0;
    const stopwatch = new Stopwatch(
      () => (visibility.isVisible() ? "feedback" : undefined),
      (_, durationMs) => (seenMs += durationMs),
    );
    const reading = new AbortController();
    visibility.onVisibilityChange(() => {
      if (!visibility.hasStopped()) return;
      reading.abort();
      trial.on_interrupted(roundToHundredths(seenMs));
    }, reading.signal);
    await nextPress([button], continueKeyIndex, shownAt);
    reading.abort();
    stopwatch.stop();
    layout.dataset.phase = "answered";
    return { duration_ms: roundToHundredths(seenMs) };
  },
});
