/** Runs the teaching experiment from the participant's position, as the server decides its trials. */

import { unescapeHtml } from "../../screens/html";
import { runStep, showPosition, type Task, textStep } from "../../screens/steps";
import { text } from "../../screens/texts";
import type { Session } from "../../session";
import type { Answer, Feedback, Run, TrialToShow } from "../../transport/payloads";
import type { Picture } from "../elements";
import type { Plan } from "./plan";
import { takeRest } from "./rest";
import { Reviewing } from "./reviewing";
import { TeachingClock } from "./teaching-clock";
import { isExample, TrialImages } from "./trial-images";
import { TrialScreens } from "./trial-screens";

export function teachingTimeline(session: Session, run: Run): Task {
  const teaching = new Teaching(session, run, run.plan as unknown as Plan);
  return () => teaching.runTrials();
}

class Teaching {
  private readonly clock: TeachingClock;
  private readonly images: TrialImages;
  private readonly screens: TrialScreens;
  private readonly reviewing: Reviewing;

  constructor(
    private readonly session: Session,
    private readonly run: Run,
    private readonly plan: Plan,
  ) {
    this.clock = new TeachingClock((step, duration_ms) =>
      session.recordInBackground({ kind: "teaching_time", step, duration_ms }),
    );
    this.images = new TrialImages(session.images, session.trials, plan.review);
    this.screens = new TrialScreens(session, plan, this.images, this.clock);
    this.reviewing = new Reviewing(session, plan, this.images, this.clock);
    // The first images then arrive while the instructions are being read.
    this.images.lookAhead(run.progress.next_trial);
  }

  async runTrials(): Promise<void> {
    const { next_trial } = this.run.progress;
    let trial = this.session.trials.get(next_trial);
    const last = this.session.trials.get(next_trial - 1);
    const hasBegunTest = trial?.kind === "test" && this.wasInterrupted(trial);
    if (last && isExample(last) && !hasBegunTest) await this.resumeAfter(last, trial);

    while (trial) {
      await this.introduce(trial);
      this.clock.setRunning(isExample(trial));
      this.showPosition(trial);
      await (trial.kind === "teach" ? this.teach(trial) : this.showWithoutFeedback(trial));
      const next = this.trialAfter(trial);
      if (next && this.plan.review && isExample(trial)) await this.review(next);
      trial = next;
    }
    this.clock.setRunning(false);
  }

  /** Nobody loses feedback to a reload, and nobody without review gets a second look. */
  private async resumeAfter(last: TrialToShow, next: TrialToShow | undefined): Promise<void> {
    const { feedback, feedback_read } = this.run.progress;
    const given = feedback[last.index];
    this.showPosition(last);
    this.clock.setRunning(true);
    const hasMovedOn = feedback_read.includes(last.index) || (next && this.wasInterrupted(next));
    if (last.kind === "teach" && given && !hasMovedOn) {
      const pictures = await this.screens.whileLoading(this.images.labelledPictures(last));
      await this.screens.feedback(last.index, given, pictures);
    }
    if (next && this.plan.review) {
      await this.reviewing.recover();
      await this.review(next);
    }
  }

  /** Shows any rest and any texts that come before a trial, unless it has begun once already. */
  private async introduce(trial: TrialToShow): Promise<void> {
    if (this.wasInterrupted(trial) || (!trial.rest && trial.intro.length === 0)) return;
    showPosition("", trial.index / this.run.trial_count);
    if (trial.rest) {
      const duration_ms = await this.clock.excluding(takeRest(trial.rest));
      await this.session.record({ kind: "rest", trial_index: trial.index, duration_ms });
    }
    if (trial.intro.length > 0) {
      const list = new Intl.ListFormat(document.documentElement.lang, { type: "disjunction" });
      const quoted = this.plan.choices.map((name) => unescapeHtml(text("quoted_name", { name })));
      const values = { names: list.format(quoted), trials: trial.count };
      await runStep(textStep(trial.intro.map((name) => text(name, values)).join("")));
    }
    this.screens.noteContinue();
  }

  private async teach(trial: TrialToShow): Promise<void> {
    const { session } = this;
    let reply!: [Feedback, Picture[]];
    await this.screens.show(trial, this.wasInterrupted(trial), async (answer) => {
      const work = Promise.all([
        session.feedbackOn(recordOf(trial, answer)),
        this.images.labelledPictures(trial),
      ]);
      reply = await this.clock.excluding(session.whileSaving(work));
    });
    this.images.lookAhead(trial.index + 1);
    this.reviewing.add(trial, reply[0].answer);
    await this.screens.feedback(trial.index, ...reply);
  }

  private async showWithoutFeedback(trial: TrialToShow): Promise<void> {
    const { session } = this;
    const record = recordOf(trial, await this.screens.show(trial, this.wasInterrupted(trial)));
    const isLast = trial.kind === "test" && trial.number === trial.count;
    // Only an answer on which the next trial may depend waits for the network.
    const saving =
      isLast || session.trials.has(trial.index + 1)
        ? session.record(record)
        : session.whileSaving(session.deliver(record));
    await this.clock.excluding(saving);
    this.images.lookAhead(trial.index + 1);
    if (trial.label !== null) this.reviewing.add(trial, trial.label);
  }

  private async review(due: TrialToShow): Promise<void> {
    await this.reviewing.showBefore(due);
    this.screens.noteContinue();
  }

  /** By now the server has named the next trial, if there is one. */
  private trialAfter({ index }: TrialToShow): TrialToShow | undefined {
    this.session.trials.delete(index);
    return this.session.trials.get(index + 1);
  }

  private showPosition({ position_text, number, count, index }: TrialToShow): void {
    showPosition(text(position_text, { number, trials: count }), index / this.run.trial_count);
  }

  private wasInterrupted(trial: TrialToShow): boolean {
    return this.run.progress.interrupted_trials.includes(trial.index);
  }
}

function recordOf(trial: TrialToShow, answer: Answer) {
  return { kind: "trial", trial_index: trial.index, ...answer } as const;
}
