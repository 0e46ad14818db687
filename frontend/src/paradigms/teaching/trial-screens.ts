import { imageHeightPx } from "../../screens/calibration/geometry";
import { runStep } from "../../screens/steps";
import { text } from "../../screens/texts";
import { LONG_SEND_DELAY_MS, type Session } from "../../session";
import { timesCovered, timesHidden } from "../../timing/visibility";
import type { Answer, Feedback, TrialToShow } from "../../transport/payloads";
import type { Picture } from "../elements";
import { type Measurements, TimedImagePlugin, type TimedImageTrial } from "../timed-image";
import { ImageFeedbackPlugin, type ImageFeedbackTrial } from "./image-feedback";
import type { Plan } from "./plan";
import { SelfPacedImagePlugin, type SelfPacedImageTrial } from "./self-paced-image";
import type { TeachingClock } from "./teaching-clock";
import { isExample, type TrialImages } from "./trial-images";

type OnAnswer = (answer: Answer) => Promise<void>;

/** Shows one trial's image, timed or not, and its feedback. */
export class TrialScreens {
  /** This is set from a press of Continue until the next trial is answered. */
  private continued?: { atMs: number; timesUnseen: number };

  constructor(
    private readonly session: Session,
    private readonly plan: Plan,
    private readonly images: TrialImages,
    private readonly clock: TeachingClock,
  ) {}

  /** Call this when Continue has been pressed. It stands in for a timed trial's Start. */
  noteContinue(): void {
    this.continued = { atMs: performance.now(), timesUnseen: timesUnseen() };
  }

  /** Resolves to the answer. An image that is not timed stays until `onAnswer` has resolved. */
  async show(trial: TrialToShow, wasInterrupted: boolean, onAnswer?: OnAnswer): Promise<Answer> {
    let answer: Answer;
    if (!trial.timing) {
      // Any wait for the server's choice of this trial has been part of the blank.
      const waitedMs = this.continued ? performance.now() - this.continued.atMs : 0;
      const blankMs = Math.max(this.plan.blank_ms - waitedMs, 0);
      answer = await this.selfPaced(trial, blankMs, () => this.recordShowing(trial), onAnswer);
    } else if (trial.label === null) {
      answer = await this.timed<Answer>(trial, trial.timing, wasInterrupted);
      await onAnswer?.(answer);
    } else {
      const measured = await this.timed<Measurements>(trial, trial.timing, wasInterrupted);
      // Downloads can go on while the label waits for Continue.
      this.images.lookAhead(trial.index);
      answer = { ...(await this.selfPaced(trial, 0, () => Promise.resolve())), ...measured };
    }
    if (trial.label === null) this.continued = undefined;
    else this.noteContinue();
    return answer;
  }

  async feedback(trial_index: number, given: Feedback, pictures: Picture[]): Promise<void> {
    const trial: ImageFeedbackTrial = {
      is_correct: given.correct,
      feedback_html: text(given.correct ? "feedback_right" : "feedback_wrong", {
        answer: given.answer,
      }),
      pictures: () => pictures,
      on_interrupted: (duration_ms) =>
        this.session.recordInBackground({
          kind: "feedback",
          step: "interrupted",
          trial_index,
          duration_ms,
        }),
      image_height_px: imageHeightPx(this.plan),
      button_html: text("continue_button"),
    };
    const step = { type: ImageFeedbackPlugin, ...trial };
    const { duration_ms } = await runStep<{ duration_ms: number }>(step);
    this.noteContinue();
    await this.clock.excluding(this.session.record({ kind: "feedback", trial_index, duration_ms }));
  }

  whileLoading<T>(work: Promise<T>): Promise<T> {
    return this.clock.excluding(this.session.whileLoading(work));
  }

  private async selfPaced(
    shown: TrialToShow,
    blank_ms: number,
    on_showing: () => Promise<void>,
    on_answer?: OnAnswer,
  ): Promise<Answer> {
    const { label } = shown;
    const load = async () =>
      label === null
        ? [{ image: await this.images.decode(shown.image), captionHtml: "" }]
        : this.images.labelledPictures(shown);
    const trial: SelfPacedImageTrial = {
      load: () => this.whileLoading(load()),
      on_showing,
      on_answer,
      blank_ms,
      image_height_px: imageHeightPx(this.plan),
      heading_html: label === null ? text("question") : text("study_heading", { answer: label }),
      choices: label === null ? this.plan.choices : [label],
      study_button_html: label === null ? null : text("continue_button"),
    };
    return (await runStep<{ answer: Answer }>({ type: SelfPacedImagePlugin, ...trial })).answer;
  }

  private async timed<Result extends Measurements>(
    shown: TrialToShow,
    timing: NonNullable<TrialToShow["timing"]>,
    wasInterrupted: boolean,
  ): Promise<Result> {
    const { label } = shown;
    const load = async () => {
      // No download may run beside the image. An example lets it end, and a test cancels it.
      if (isExample(shown)) await this.session.images.settle();
      return this.images.decode(shown.image);
    };
    const trial: TimedImageTrial = {
      ...timing,
      blank_ms: this.plan.blank_ms,
      load: () => this.whileLoading(load()),
      // Someone who has met a notice or left the tab since their press may not be looking.
      needs_start: () =>
        wasInterrupted || document.hidden || this.continued?.timesUnseen !== timesUnseen(),
      on_showing: () => {
        this.session.images.stopPrefetching();
        return this.recordShowing(shown);
      },
      image_height_px: imageHeightPx(this.plan),
      label_html: label === null ? "" : text("study_heading", { answer: label }),
      choices: label === null ? this.plan.choices : [],
      start_html: text("start_button"),
      hint_html: text(wasInterrupted ? "interrupted" : "start_hint"),
      question_html: text("question"),
    };
    return (await runStep<{ answer: Result }>({ type: TimedImagePlugin, ...trial })).answer;
  }

  private recordShowing(trial: TrialToShow): Promise<void> {
    const { session } = this;
    const record = { kind: "showing", trial_index: trial.index } as const;
    // This record closes the pool for every browser, so it must precede any test image.
    if (trial.kind === "test" && trial.number === 1) {
      return session.whileSaving(session.deliver(record));
    }
    // Before a timed image everything is sent at once, so that nothing falls due during it.
    const delayMs = trial.kind === "teach" && !trial.timing ? LONG_SEND_DELAY_MS : 0;
    return this.clock.excluding(session.record(record, delayMs));
  }
}

function timesUnseen(): number {
  return timesHidden() + timesCovered();
}
