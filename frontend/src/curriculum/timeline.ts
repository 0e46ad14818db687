/** The curriculum experiment, from wherever the participant has got to. */

import { imageHeightPx } from "../calibration/geometry";
import { escape } from "../html";
import type { Bundle } from "../images";
import type { Answer, Run } from "../payloads";
import { TimedImagePlugin, type TimedImageTrial } from "../plugins/timed-image";
import { TurntablePlugin, type TurntableTrial } from "../plugins/turntable";
import { choosing, doing, reading, showPosition, type Sized, type Timeline } from "../screens";
import type { Session } from "../session";
import { text } from "../texts";
import type { Block, Plan, Task, Training } from "./plan";

export function curriculumTimeline(session: Session, run: Run): Timeline {
  return new Builder(session, run, run.plan as Plan).build();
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

class Builder {
  constructor(
    private readonly session: Session,
    private readonly run: Run,
    private readonly plan: Plan,
  ) {}

  build(): Timeline {
    const tasks = this.plan.tasks.filter((task) => this.remaining(task.test).length > 0);
    const practice = this.plan.practice;
    const timeline: Timeline = [];
    if (this.remaining(practice).length > 0) {
      // Started now, it arrives while the instructions are being read.
      this.session.images.prefetch([blockBundle(practice), ...this.bundles(tasks[0])]);
      timeline.push(
        this.at(text("practice_label"), 0),
        reading(text("practice_intro")),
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
      this.at(label, this.remaining(task.test)[0]?.index ?? 0),
      doing(() => images.prefetch([...this.bundles(task), ...this.bundles(next)])),
    ];
    if (trainings.length > 0) {
      const list = new Intl.ListFormat(document.documentElement.lang);
      const names = list.format(trainings.map((training) => training.label));
      const warning = task.flash ? text("flash_warning") : "";
      timeline.push(
        reading(text("training_intro", { task: task.number, names }) + warning),
        ...trainings.map((training) => this.turntable(training, task)),
      );
    }
    if (task.flash && !this.run.progress.settled_questions.includes(task.flash.step)) {
      const { step, options } = task.flash;
      const report = (index: number) =>
        this.session.record({ kind: "flash_report", step, response: options[index] ?? "" });
      timeline.push(choosing(`<h1>${text("flash_question")}</h1>`, options.map(escape), report));
    }
    const trials = this.remaining(task.test).length;
    return [
      ...timeline,
      reading(text("test_intro", { task: task.number, trials })),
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
        session.note({ kind: "exposure", step: training.step, duration_ms }),
      on_flash: (duration_ms) => session.note({ kind: "flash", step: flashStep, duration_ms }),
      was_flashed_elsewhere: async () =>
        (await session.progressQuietly()).flashes_shown.includes(flashStep),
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
      const trial: Sized<TimedImageTrial> = {
        load: async () => {
          const image = await session.whileLoading(session.images.use(blockBundle(block), decode));
          session.images.stopPrefetching();
          return image;
        },
        on_showing: () => session.record({ kind: "showing", trial_index }),
        fixation_ms: plan.fixation_ms,
        image_ms: plan.image_ms,
        blank_ms: plan.blank_ms,
        mask_ms: plan.mask_ms ?? 0,
        image_height_px: () => imageHeightPx(plan),
        choices: planned.choices,
        start_html: text("start_button"),
        hint_html: wasInterrupted ? text("interrupted") : text("start_hint"),
        question_html: planned.solid ? text("solid_question") : text("test_question"),
      };
      const count = text("trial_label", { number: position + 1, trials: block.trials.length });
      const save = ({ answer }: { answer: Answer }) =>
        session.record({ kind: "trial", trial_index, ...answer });
      return [
        this.at(`${label} · ${count}`, trial_index),
        { type: TimedImagePlugin, ...trial, on_finish: save },
        ...(withFeedback ? this.feedback(trial_index) : []),
      ];
    });
  }

  private feedback(trialIndex: number): Timeline {
    let html = "";
    const ask = async () => {
      const given = (await this.session.progress()).feedback[trialIndex];
      const values = { answer: given?.answer ?? "" };
      html = given?.correct ? text("feedback_right", values) : text("feedback_wrong", values);
    };
    return [doing(ask), reading(() => `<h1 class="feedback">${html}</h1>`)];
  }

  private at(label: string, trialIndex: number) {
    return doing(() => showPosition(label, trialIndex / this.run.trial_count));
  }

  private remaining(block: Block): Block["trials"] {
    return block.trials.filter((trial) => trial.index >= this.run.progress.next_trial);
  }

  /** What is left of a task's training: none, once its test has begun. */
  private trainings(task: Task): Training[] {
    const { exposure_ms, next_trial, interrupted_trials } = this.run.progress;
    const first = task.test.trials[0]?.index ?? 0;
    if (next_trial > first || interrupted_trials.includes(first)) return [];
    return task.training.filter(({ step, duration_ms }) => (exposure_ms[step] ?? 0) < duration_ms);
  }

  private bundles(task: Task | undefined): Bundle[] {
    return task ? [...this.trainings(task).map(trainingBundle), blockBundle(task.test)] : [];
  }
}
