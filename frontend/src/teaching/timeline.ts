/** The teaching experiment, from wherever the participant has got to. */

import { imageHeightPx } from "../calibration/geometry";
import { plain } from "../html";
import { randomId } from "../ids";
import type { Bundle } from "../images";
import type { Answer, Pool, Run } from "../payloads";
import { type Example, HistoryPoolPlugin, type HistoryPoolTrial } from "../plugins/history-pool";
import { ImageFeedbackPlugin, type ImageFeedbackTrial } from "../plugins/image-feedback";
import { SelfPacedImagePlugin, type SelfPacedImageTrial } from "../plugins/self-paced-image";
import { doing, reading, showPosition, type Sized, type Timeline } from "../screens";
import type { Session } from "../session";
import { text } from "../texts";
import { isSeen } from "../timing/cover";
import { Stopwatch } from "../timing/stopwatch";
import { TeachingClock } from "./clock";

interface Block {
  /** Holds one image for each trial, in order, and then any explanations in the same order. */
  bundle: string;
  first_index: number;
  count: number;
}

/** What experiments/paradigms/teaching/planning.py gives the page. */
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
  return new Builder(session, run, run.plan as Plan).build();
}

class Builder {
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
      session.note({ kind: "teaching_time", step, duration_ms }),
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
        this.at("test_label", test, index),
        this.question(index, this.tests, index - test.first_index),
      ]),
    ];
  }

  private teaching(): Timeline {
    const { next_trial, feedback_read } = this.run.progress;
    const { teaching, test, choices, review, explanations } = this.plan;
    // A follow-up has no examples.
    if (teaching.count === 0) return [reading(text("test_intro"))];
    const list = new Intl.ListFormat(document.documentElement.lang, { type: "disjunction" });
    const names = list.format(choices.map((name) => plain(text("quoted_name", { name }))));
    const intro =
      text("teaching_intro", { names }) +
      (explanations ? text("explanation_intro") : "") +
      (review ? text("review_intro") : "");
    const last = next_trial - 1;
    return [
      next_trial === 0 ? reading(intro) : this.at("teaching_label", teaching, last),
      doing(() => this.clock.run(true)),
      // Nobody loses feedback to a reload, and nobody without review gets a second look.
      ...(last >= 0 && !feedback_read.includes(last) ? [this.feedback(last)] : []),
      ...(last >= 0 ? this.pool(next_trial) : []),
      ...this.remaining(teaching).flatMap((index) => [
        this.at("teaching_label", teaching, index),
        this.question(index, this.examples, index),
        this.feedback(index),
        ...this.pool(index + 1),
      ]),
      doing(() => showPosition("", test.first_index / this.run.trial_count)),
      reading(text("test_intro")),
      doing(() => this.clock.run(false)),
    ];
  }

  private question(trial_index: number, bundle: Bundle, place: number) {
    const { session, plan } = this;
    const trial: Sized<SelfPacedImageTrial> = {
      load: () => this.decode(bundle, place),
      on_showing: async () => {
        await this.clock.without(session.record({ kind: "showing", trial_index }));
        // The server closes the pool on this record, for every browser, before a test image shows.
        if (trial_index === plan.test.first_index)
          await session.whileSaving(session.outbox.drain());
      },
      blank_ms: plan.blank_ms,
      image_height_px: () => imageHeightPx(plan),
      choices: plan.choices,
      question_html: text("question"),
    };
    const save = ({ answer }: { answer: Answer }) =>
      this.clock.without(session.record({ kind: "trial", trial_index, ...answer }));
    return { type: SelfPacedImagePlugin, ...trial, on_finish: save };
  }

  private feedback(trial_index: number) {
    const { session, plan } = this;
    const trial: Sized<ImageFeedbackTrial> = {
      load: async () => {
        const given = (await this.clock.without(session.progress())).feedback[trial_index];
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
        return { isRight: given.correct, html, pictures };
      },
      on_interrupted: (duration_ms) =>
        session.note({ kind: "feedback", step: "interrupted", trial_index, duration_ms }),
      image_height_px: () => imageHeightPx(plan),
      button_html: text("continue_button"),
    };
    const save = ({ duration_ms }: { duration_ms: number }) =>
      this.clock.without(session.record({ kind: "feedback", trial_index, duration_ms }));
    return { type: ImageFeedbackPlugin, ...trial, on_finish: save };
  }

  private pool(dueIndex: number): Timeline {
    const { session, plan } = this;
    const isLast = dueIndex === plan.test.first_index;
    const trial: Sized<HistoryPoolTrial> = {
      load: async () => {
        const pool = await this.clock.without(session.whileLoading(session.ask<Pool>("pool")));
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
    this.session.note({
      kind: "review",
      step,
      trial_index: example.trial_index,
      before_trial_index: dueIndex,
      beside_trial_index: beside?.trial_index ?? null,
    });
    const stopwatch = new Stopwatch(
      () => (isSeen() ? step : undefined),
      (_, duration_ms) => this.session.note({ kind: "review_time", step, duration_ms }),
    );
    this.clock.review(++this.openReviews > 0);
    return () => {
      stopwatch.stop();
      this.clock.review(--this.openReviews > 0);
    };
  }

  private decode(bundle: Bundle, place: number): Promise<ImageBitmap> {
    const decode = (images: Blob[]) => createImageBitmap(images[place] ?? new Blob());
    return this.clock.without(this.session.whileLoading(this.session.images.use(bundle, decode)));
  }

  private at(label: string, block: Block, index: number) {
    const number = index - block.first_index + 1;
    return doing(() => showPosition(text(label, { number }), index / this.run.trial_count));
  }

  private remaining({ first_index, count }: Block): number[] {
    const indices = Array.from({ length: count }, (_, place) => first_index + place);
    return indices.filter((index) => index >= this.run.progress.next_trial);
  }
}
