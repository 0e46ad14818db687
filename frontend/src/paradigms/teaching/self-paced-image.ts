import { ParameterType } from "jspsych";

import { shownHeightDeg } from "../../screens/calibration/geometry";
import { definePlugin } from "../../screens/plugin";
import { continueKeyIndex, nextPress, numberKeyIndex } from "../../timing/presses";
import { nextVisibleFrame, timesHidden } from "../../timing/visibility";
import type { Answer } from "../../transport/payloads";
import {
  choiceButtons,
  continueButton,
  drawPictures,
  type Picture,
  roundToHundredths,
  teachingLayout,
} from "../elements";

export interface SelfPacedImageTrial {
  /** This must resolve to fully decoded images, which the plugin closes. It runs in the blank. */
  load: () => Promise<Picture[]>;
  /** The images are not shown until this resolves. */
  on_showing: () => Promise<void>;
  /** The images stay until this resolves, so that they do not blink before their feedback. */
  on_answer?: (answer: Answer) => Promise<void>;
  blank_ms: number;
  image_height_px: number;
  heading_html: string;
  choices: string[];
  /** A study trial has this one button, which stands for its only choice. */
  study_button_html: string | null;
}

/** Shows a blank, then an image that stays with its buttons until one is pressed. */
export const SelfPacedImagePlugin = definePlugin<SelfPacedImageTrial>({
  name: "psychlab-self-paced-image",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_showing: { type: ParameterType.FUNCTION },
    on_answer: { type: ParameterType.FUNCTION, default: null },
    blank_ms: { type: ParameterType.FLOAT },
    image_height_px: { type: ParameterType.INT },
    heading_html: { type: ParameterType.HTML_STRING },
    choices: { type: ParameterType.STRING, array: true },
    study_button_html: { type: ParameterType.HTML_STRING },
  },
  data: { answer: { type: ParameterType.OBJECT } },

  async trial(display, trial) {
    const studyHtml = trial.study_button_html;
    const isStudy = studyHtml !== null;
    const layout = teachingLayout(
      display,
      "blank",
      trial.image_height_px,
      trial.heading_html,
      isStudy ? continueButton(studyHtml) : choiceButtons(trial.choices),
    );
    const blank = new Promise((resolve) => setTimeout(resolve, trial.blank_ms));
    drawPictures(layout, await trial.load());
    await blank;
    // Nothing counts as shown until it can be seen.
    await nextVisibleFrame();
    await trial.on_showing();

    const shownAt = await nextVisibleFrame();
    const timesHiddenBefore = timesHidden();
    layout.dataset.phase = isStudy ? "study" : "question";
    const buttons = [...layout.querySelectorAll("button")];
    if (isStudy) buttons[0]?.focus({ preventScroll: true });
    const press = await nextPress(buttons, isStudy ? continueKeyIndex : numberKeyIndex, shownAt);
    layout.dataset.phase = "answered";
    const canvas = layout.querySelector("canvas");
    const answer: Answer = {
      response: trial.choices[press.index] ?? "",
      rt_ms: roundToHundredths(press.rtMs),
      input_method: press.method,
      height_deg: canvas && shownHeightDeg(canvas),
      presentation: { tab_hidden: timesHidden() > timesHiddenBefore },
    };
    await trial.on_answer?.(answer);
    return { answer };
  },
});
