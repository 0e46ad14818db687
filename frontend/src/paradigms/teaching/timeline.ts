/** Builds the part of the teaching experiment that the participant has yet to do. */

import { imageHeightPx } from "../../screens/calibration/geometry";
import { unescapeHtml } from "../../screens/html";
import {
  actionStep,
  showPosition,
  textStep,
  type Timeline,
  type WithLazyHeight,
} from "../../screens/steps";
import { text } from "../../screens/texts";
import type { Session } from "../../session";
import { Stopwatch } from "../../timing/stopwatch";
import { isVisible } from "../../timing/visibility";
import { randomId } from "../../transport/ids";
import type { Bundle } from "../../transport/images";
import type { Answer, HistoryPool, Run } from "../../transport/payloads";
import { type Example, HistoryPoolPlugin, type HistoryPoolTrial } from "./history-pool";
import { ImageFeedbackPlugin, type ImageFeedbackTrial } from "./image-feedback";
import { SelfPacedImagePlugin, type SelfPacedImageTrial } from "./self-paced-image";
import { TeachingClock } from "./teaching-clock";

interface Block {
  /** The bundle holds one image for each trial, then any explanations in the same order. */
  bundle: string;
  first_index: number;
  count: number;
}

/** This describes what experiments/paradigms/teaching/planning.py gives the page. */
interface Plan {
  blank_ms: number;
  image_height_px: number;
  image_height_deg?: number;
  choices: string[];
  review: boolean;
  explanations: boolean;
  teaching: Block;
  test: Block;
}

export function teachingTimeline(session: Session, run: Run): Timeline {
  return new TimelineBuilder(session, run, run.plan as unknown as Plan).build();
}

class TimelineBuilder {
  private readonly clock: TeachingClock;
  private readonly examples: Bundle;
  private readonly tests: Bundle;
  private openReviews = 0;

  constructor(
    private readonly session: Session,
    private readonly run: Run,
    private readonly plan: Plan,
  ) {
    this.clock = new TeachingClock((step, duration_ms) =>
      session.recordInBackground({ kind: "teaching_time", step, duration_ms }),
    );
    const { teaching, test, explanations } = plan;
    this.examples = { name: teaching.bundle, count: teaching.count * (explanations ? 2 : 1) };
    this.tests = { name: test.bundle, count: test.count };
  }

  build(): Timeline {
    const { next_trial, interrupted_trials } = this.run.progress;
    const { test } = this.plan;
    const hasBegunTest =
      next_trial > test.first_index || interrupted_trials.includes(test.first_index);
    this.session.images.prefetch(hasBegunTest ? [this.tests] : [this.examples, this.tests]);
    return [
      ...(hasBegunTest ? [] : this.teaching()),
      ...this.remaining(test).flatMap((index) => [
        this.positionStep("test_label", test, index),
        this.question(index, this.tests, index - test.first_index),
      ]),
    ];
  }

  private teaching(): Timeline {
    const { next_trial, feedback_read } = this.run.progress;
    const { teaching, test, choices, review, explanations } = this.plan;
    // A follow-up has no examples.
    if (teaching.count === 0) return [textStep(text("test_intro"))];
    const list = new Intl.ListFormat(document.documentElement.lang, { type: "disjunction" });
    const names = list.format(choices.map((name) => unescapeHtml(text("quoted_name", { name }))));
    const intro =
      text("teaching_intro", { names }) +
      (explanations ? text("explanation_intro") : "") +
      (review ? text("review_intro") : "");
    const last = next_trial - 1;
    return [
      next_trial === 0 ? textStep(intro) : this.positionStep("teaching_label", teaching, last),
      actionStep(() => this.clock.setRunning(true)),
      // Nobody loses feedback to a reload, and nobody without review gets a second look.
      ...(last >= 0 && !feedback_read.includes(last) ? [this.feedback(last)] : []),
      ...(last >= 0 ? this.pool(next_trial) : []),
      ...this.remaining(teaching).flatMap((index) => [
        this.positionStep("teaching_label", teaching, index),
        this.question(index, this.examples, index),
        this.feedback(index),
        ...this.pool(index + 1),
      ]),
      actionStep(() => showPosition("", test.first_index / this.run.trial_count)),
      textStep(text("test_intro")),
      actionStep(() => this.clock.setRunning(false)),
    ];
  }

  private question(trial_index: number, bundle: Bundle, offset: number) {
    const { session, plan } = this;
    const trial: WithLazyHeight<SelfPacedImageTrial> = {
      load: () => this.decode(bundle, offset),
      on_showing: async () => {
        await this.clock.excluding(session.record({ kind: "showing", trial_index }));
        // This record closes the pool for every browser, so it must precede any test image.
        if (trial_index === plan.test.first_index)
          await session.whileSaving(session.outbox.drain());
      },
      blank_ms: plan.blank_ms,
      image_height_px: () => imageHeightPx(plan),
      choices: plan.choices,
      question_html: text("question"),
    };
    const save = ({ answer }: { answer: Answer }) =>
      this.clock.excluding(session.record({ kind: "trial", trial_index, ...answer }));
    return { type: SelfPacedImagePlugin, ...trial, on_finish: save };
  }

  private feedback(trial_index: number) {
    const { session, plan } = this;
    const trial: WithLazyHeight<ImageFeedbackTrial> = {
      load: async () => {
        const given = (await this.clock.excluding(session.progress())).feedback[trial_index];
        if (!given) throw new Error(`The server has no feedback on trial ${trial_index}.`);
        const pictures = [
          { image: await this.decode(this.examples, trial_index), captionHtml: "" },
        ];
        if (plan.explanations) {
          const image = await this.decode(this.examples, plan.teaching.count + trial_index);
          pictures.push({ image, captionHtml: text("explanation_caption") });
        }
        const html = text(given.correct ? "feedback_right" : "feedback_wrong", {
          answer: given.answer,
        });
        return { isCorrect: given.correct, html, pictures };
      },
      on_interrupted: (duration_ms) =>
        session.recordInBackground({
          kind: "feedback",
          step: "interrupted",
          trial_index,
          duration_ms,
        }),
      image_height_px: () => imageHeightPx(plan),
      button_html: text("continue_button"),
    };
    const save = ({ duration_ms }: { duration_ms: number }) =>
      this.clock.excluding(session.record({ kind: "feedback", trial_index, duration_ms }));
    return { type: ImageFeedbackPlugin, ...trial, on_finish: save };
  }

  private pool(dueIndex: number): Timeline {
    const { session, plan } = this;
    const isLast = dueIndex === plan.test.first_index;
    const trial: WithLazyHeight<HistoryPoolTrial> = {
      load: async () => {
        const pool = await this.clock.excluding(
          session.whileLoading(session.request<HistoryPool>("pool")),
        );
        const examples: Example[] = [];
        for (const each of pool.examples) {
          examples.push({ ...each, image: await this.decode(this.examples, each.trial_index) });
        }
        return examples;
      },
      on_review: (example, beside) => this.review(example, beside, dueIndex),
      image_height_px: () => imageHeightPx(plan),
      heading_html: text(isLast ? "last_pool_heading" : "pool_heading"),
      hint_html: text("pool_hint"),
      close_html: text("close_hint"),
      button_html: text(isLast ? "to_test_button" : "next_example_button"),
    };
    return plan.review ? [{ type: HistoryPoolPlugin, ...trial }] : [];
  }

  private review(example: Example, beside: Example | undefined, dueIndex: number): () => void {
    const step = `review-${randomId().slice(0, 12)}`;
    this.session.recordInBackground({
      kind: "review",
      step,
      trial_index: example.trial_index,
      before_trial_index: dueIndex,
      beside_trial_index: beside?.trial_index ?? null,
    });
    const stopwatch = new Stopwatch(
      () => (isVisible() ? step : undefined),
      (_, duration_ms) =>
        this.session.recordInBackground({ kind: "review_time", step, duration_ms }),
    );
    this.clock.setReviewing(++this.openReviews > 0);
    return () => {
      stopwatch.stop();
      this.clock.setReviewing(--this.openReviews > 0);
    };
  }

  private decode(bundle: Bundle, offset: number): Promise<ImageBitmap> {
    const decode = (images: Blob[]) => createImageBitmap(images[offset] ?? new Blob());
    return this.clock.excluding(this.session.whileLoading(this.session.images.use(bundle, decode)));
  }

  private positionStep(label: string, block: Block, index: number) {
    const number = index - block.first_index + 1;
    return actionStep(() => showPosition(text(label, { number }), index / this.run.trial_count));
  }

  private remaining({ first_index, count }: Block): number[] {
    const indices = Array.from({ length: count }, (_, offset) => first_index + offset);
    return indices.filter((index) => index >= this.run.progress.next_trial);
  }
}
