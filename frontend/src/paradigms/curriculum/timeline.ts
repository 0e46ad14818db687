/** Builds the part of the curriculum experiment that the participant has yet to do. */

import { imageHeightPx } from "../../screens/calibration/geometry";
import { escapeHtml } from "../../screens/html";
import {
  actionStep,
  choiceStep,
  showPosition,
  textStep,
  type Timeline,
  type WithLazyHeight,
} from "../../screens/steps";
import { text } from "../../screens/texts";
import type { Session } from "../../session";
import type { Bundle } from "../../transport/images";
import type { Answer, Run } from "../../transport/payloads";
import { TimedImagePlugin, type TimedImageTrial } from "../timed-image";
import type { Block, Plan, Task, Training } from "./plan";
import { TurntablePlugin, type TurntableTrial } from "./turntable";

export function curriculumTimeline(session: Session, run: Run): Timeline {
  return new TimelineBuilder(session, run, run.plan as unknown as Plan).build();
}

function blockBundle(block: Block): Bundle {
  return { name: block.bundle, count: block.trials.length };
}

function trainingBundle(training: Training): Bundle {
  return { name: training.bundle, count: training.frame_counts.reduce((a, b) => a + b) };
}

/** Every object fits the middle square of its image, so the rest need not take up the screen. */
async function decodeSquare(image: Blob): Promise<ImageBitmap> {
  const whole = await createImageBitmap(image);
  const side = whole.height;
  const square = await createImageBitmap(whole, (whole.width - side) / 2, 0, side, side);
  whole.close();
  return square;
}

class TimelineBuilder {
  constructor(
    private readonly session: Session,
    private readonly run: Run,
    private readonly plan: Plan,
  ) {}

  build(): Timeline {
    const tasks = this.plan.tasks.filter((task) => this.isUnfinished(task));
    const practice = this.plan.practice;
    const timeline: Timeline = [];
    if (this.remaining(practice).length > 0) {
      // The first images then arrive while the instructions are being read.
      this.session.images.prefetch([blockBundle(practice), ...this.bundles(tasks[0])]);
      timeline.push(
        this.positionStep(text("practice_label"), 0),
        textStep(text("practice_intro")),
        ...this.trials(practice, text("practice_label"), true),
      );
    }
    return [...timeline, ...tasks.flatMap((task, index) => this.task(task, tasks[index + 1]))];
  }

  private task(task: Task, next: Task | undefined): Timeline {
    const { images } = this.session;
    const label = text("round_label", { task: task.number });
    const trainings = this.trainings(task);
    const timeline: Timeline = [
      this.positionStep(label, this.remaining(this.nextTest(task))[0]?.index ?? 0),
      actionStep(() => images.prefetch([...this.bundles(task), ...this.bundles(next)])),
    ];
    if (trainings.length > 0) {
      const list = new Intl.ListFormat(document.documentElement.lang);
      const names = list.format(trainings.map((training) => training.label));
      const warning = task.flash ? text("flash_warning") : "";
      timeline.push(
        textStep(text("training_intro", { task: task.number, names }) + warning),
        ...trainings.map((training) => this.turntable(training, task)),
      );
    }
    if (task.flash && this.isFlashUnreported(task)) {
      const { step, options } = task.flash;
      const report = (index: number) =>
        this.session.record({ kind: "flash_report", step, response: options[index] ?? "" });
      const question = `<h1>${text("flash_question")}</h1>`;
      timeline.push(choiceStep(question, options.map(escapeHtml), report));
    }
    if (!task.test) return timeline;
    const trials = this.remaining(task.test).length;
    return [
      ...timeline,
      textStep(text("test_intro", { task: task.number, trials })),
      ...this.trials(task.test, label, false),
    ];
  }

  private turntable(training: Training, { flash }: Task) {
    const { session, plan } = this;
    const decode = async (images: Blob[]) => {
      const frames = await Promise.all(
        images.map((image) => (plan.is_slideshow ? createImageBitmap(image) : decodeSquare(image))),
      );
      return training.frame_counts.map((count) => frames.splice(0, count));
    };
    const isFlashDue =
      flash?.during === training.step && !this.run.progress.flashes_shown.includes(flash.step);
    const flashStep = flash?.step ?? "";
    const trial: TurntableTrial = {
      load: () => session.whileLoading(session.images.use(trainingBundle(training), decode)),
      caption_html: text("training_caption", { name: training.label }),
      duration_ms: training.duration_ms,
      already_ms: this.run.progress.exposure_ms[training.step] ?? 0,
      // A slideshow is one slow turn of a turntable whose frames are the slides.
      turn_s: plan.is_slideshow ? training.duration_ms / 1000 : plan.turn_s,
      height_px: null,
      flash: isFlashDue ? { ...flash, duration_ms: plan.flash_ms } : null,
      on_exposure: (duration_ms) =>
        session.recordInBackground({ kind: "exposure", step: training.step, duration_ms }),
      on_flash: (duration_ms) =>
        session.recordInBackground({ kind: "flash", step: flashStep, duration_ms }),
      was_flashed_elsewhere: async () =>
        (await session.progressWithoutNotice()).flashes_shown.includes(flashStep),
    };
    const isSized = plan.is_slideshow || plan.image_height_deg;
    return {
      type: TurntablePlugin,
      ...trial,
      ...(isSized && { height_px: () => imageHeightPx(plan) }),
    };
  }

  private trials(block: Block, label: string, withFeedback: boolean): Timeline {
    const { session, plan } = this;
    return this.remaining(block).flatMap((planned) => {
      const position = block.trials.indexOf(planned);
      const trial_index = planned.index;
      const decode = (images: Blob[]) => createImageBitmap(images[position] ?? new Blob());
      const wasInterrupted = this.run.progress.interrupted_trials.includes(trial_index);
      const trial: WithLazyHeight<TimedImageTrial> = {
        load: async () => {
          const image = await session.whileLoading(session.images.use(blockBundle(block), decode));
          session.images.stopPrefetching();
          return image;
        },
        on_showing: () => session.record({ kind: "showing", trial_index }),
        fixation_ms: plan.fixation_ms,
        image_ms: plan.image_ms,
        blank_ms: plan.blank_ms,
        mask_ms: plan.mask_ms,
        image_height_px: () => imageHeightPx(plan),
        choices: planned.choices,
        start_html: text("start_button"),
        hint_html: wasInterrupted ? text("interrupted") : text("start_hint"),
        question_html: planned.solid ? text("solid_question") : text("test_question"),
      };
      const count = text("trial_label", { number: position + 1, trials: block.trials.length });
      let feedbackHtml = "";
      const save = async ({ answer }: { answer: Answer }) => {
        const record = { kind: "trial", trial_index, ...answer } as const;
        if (!withFeedback) return session.record(record);
        const given = await session.whileSaving(session.feedbackOn(record));
        const name = given.correct ? "feedback_right" : "feedback_wrong";
        feedbackHtml = `<h1 class="feedback">${text(name, { answer: given.answer })}</h1>`;
      };
      return [
        this.positionStep(`${label} · ${count}`, trial_index),
        { type: TimedImagePlugin, ...trial, on_finish: save },
        ...(withFeedback ? [textStep(() => feedbackHtml)] : []),
      ];
    });
  }

  private positionStep(label: string, trialIndex: number) {
    return actionStep(() => showPosition(label, trialIndex / this.run.trial_count));
  }

  private remaining(block: Block | null): Block["trials"] {
    return block?.trials.filter((trial) => trial.index >= this.run.progress.next_trial) ?? [];
  }

  private isUnfinished(task: Task): boolean {
    if (task.test) return this.remaining(task.test).length > 0;
    return this.trainings(task).length > 0 || this.isFlashUnreported(task);
  }

  private isFlashUnreported({ flash }: Task): boolean {
    return flash !== null && !this.run.progress.settled_questions.includes(flash.step);
  }

  /** Tasks count from 1, so a task's number is the index of the one after it. */
  private nextTest(task: Task): Block | null {
    return task.test ?? this.plan.tasks[task.number]?.test ?? null;
  }

  /** No training remains once the next test, or the next task's training, has begun. */
  private trainings(task: Task): Training[] {
    const { exposure_ms, next_trial, interrupted_trials } = this.run.progress;
    const first = this.nextTest(task)?.trials[0]?.index ?? 0;
    if (next_trial > first || interrupted_trials.includes(first)) return [];
    if (this.plan.tasks[task.number]?.training.some(({ step }) => step in exposure_ms)) return [];
    return task.training.filter(({ step, duration_ms }) => (exposure_ms[step] ?? 0) < duration_ms);
  }

  private bundles(task: Task | undefined): Bundle[] {
    if (!task) return [];
    const test = task.test ? [blockBundle(task.test)] : [];
    return [...this.trainings(task).map(trainingBundle), ...test];
  }
}
