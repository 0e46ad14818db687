import { type JsPsych, type JsPsychPlugin, ParameterType, type TrialType } from "jspsych";

import { shownHeightDeg } from "../calibration/geometry";
import { find } from "../html";
import type { Answer } from "../payloads";
import { nextPress, numberKeyIndex } from "../presses";
import { nextSeenFrame } from "../timing/cover";
import { timesHidden } from "../timing/visibility";
import { choiceButtons, figure, lesson, tidy } from "./pictures";

export interface SelfPacedImageTrial {
  /** Must resolve to a wholly decoded image. The plugin closes it. */
  load: () => Promise<ImageBitmap>;
  /** The image waits for it. */
  on_showing: () => Promise<void>;
  blank_ms: number;
  image_height_px: number;
  choices: string[];
  question_html: string;
}

const info = {
  name: "psychlab-self-paced-image",
  version: "1.0.0",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_showing: { type: ParameterType.FUNCTION },
    blank_ms: { type: ParameterType.FLOAT },
    image_height_px: { type: ParameterType.INT },
    choices: { type: ParameterType.STRING, array: true },
    question_html: { type: ParameterType.HTML_STRING },
  },
  data: { answer: { type: ParameterType.OBJECT } },
} as const;

/** A blank, then an image that stays with its choices until one is pressed. */
export class SelfPacedImagePlugin implements JsPsychPlugin<typeof info> {
  static info = info;

  constructor(readonly jsPsych: JsPsych) {}

  async trial(
    display: HTMLElement,
    parameters: TrialType<typeof info>,
  ): Promise<{ answer: Answer }> {
    const trial = parameters as unknown as SelfPacedImageTrial;
    const buttons = choiceButtons(trial.choices);
    const stage = lesson(display, "blank", trial.image_height_px, trial.question_html, buttons);
    const image = await trial.load();
    find(stage, ".figures", HTMLElement).append(figure(image));
    image.close();
    await new Promise((resolve) => setTimeout(resolve, trial.blank_ms));
    // Nothing counts as shown until it can be seen.
    await nextSeenFrame();
    await trial.on_showing();

    const shownAt = await nextSeenFrame();
    const timesHiddenBefore = timesHidden();
    stage.dataset.phase = "question";
    const press = await nextPress([...stage.querySelectorAll("button")], numberKeyIndex, shownAt);
    stage.dataset.phase = "answered";
    return {
      answer: {
        response: trial.choices[press.index] ?? "",
        rt_ms: tidy(press.rtMs),
        input_method: press.method,
        height_deg: shownHeightDeg(find(stage, "canvas", HTMLCanvasElement)),
        presentation: { tab_hidden: timesHidden() > timesHiddenBefore },
      },
    };
  }
}
