import { ParameterType } from "jspsych";

import { shownHeightDeg } from "../../screens/calibration/geometry";
import { find } from "../../screens/html";
import { definePlugin } from "../../screens/plugin";
import { nextPress, numberKeyIndex } from "../../timing/presses";
import { nextVisibleFrame, timesHidden } from "../../timing/visibility";
import type { Answer } from "../../transport/payloads";
import { choiceButtons, roundToHundredths, teachingLayout, toFigure } from "../elements";

export interface SelfPacedImageTrial {
  /** This must resolve to a fully decoded image, which the plugin closes. */
  load: () => Promise<ImageBitmap>;
  /** The image is not shown until this resolves. */
  on_showing: () => Promise<void>;
  blank_ms: number;
  image_height_px: number;
  choices: string[];
  question_html: string;
}

/** Shows a blank, then an image that stays with its choices until one is pressed. */
export const SelfPacedImagePlugin = definePlugin<SelfPacedImageTrial>({
  name: "psychlab-self-paced-image",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_showing: { type: ParameterType.FUNCTION },
    blank_ms: { type: ParameterType.FLOAT },
    image_height_px: { type: ParameterType.INT },
    choices: { type: ParameterType.STRING, array: true },
    question_html: { type: ParameterType.HTML_STRING },
  },
  data: { answer: { type: ParameterType.OBJECT } },

  async trial(display, trial) {
    const buttons = choiceButtons(trial.choices);
    const layout = teachingLayout(
      display,
      "blank",
      trial.image_height_px,
      trial.question_html,
      buttons,
    );
    const image = await trial.load();
    find(layout, ".figures", HTMLElement).append(toFigure(image));
    image.close();
    await new Promise((resolve) => setTimeout(resolve, trial.blank_ms));
    // Nothing counts as shown until it can be seen.
    await nextVisibleFrame();
    await trial.on_showing();

    const shownAt = await nextVisibleFrame();
    const timesHiddenBefore = timesHidden();
    layout.dataset.phase = "question";
    const press = await nextPress([...layout.querySelectorAll("button")], numberKeyIndex, shownAt);
    layout.dataset.phase = "answered";
    const answer: Answer = {
      response: trial.choices[press.index] ?? "",
      rt_ms: roundToHundredths(press.rtMs),
      input_method: press.method,
      height_deg: shownHeightDeg(find(layout, "canvas", HTMLCanvasElement)),
      presentation: { tab_hidden: timesHidden() > timesHiddenBefore },
    };
    return { answer };
  },
});
