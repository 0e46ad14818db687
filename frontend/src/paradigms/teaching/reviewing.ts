import { imageHeightPx } from "../../screens/calibration/geometry";
import { runStep } from "../../screens/steps";
import { text } from "../../screens/texts";
import type { Session } from "../../session";
import { Stopwatch } from "../../timing/stopwatch";
import { isVisible } from "../../timing/visibility";
import { randomId } from "../../transport/ids";
import type { HistoryPool, TrialToShow } from "../../transport/payloads";
import { toCanvas } from "../elements";
import { type Example, HistoryPoolPlugin, type HistoryPoolTrial } from "./history-pool";
import type { Plan } from "./plan";
import type { TeachingClock } from "./teaching-clock";
import { isExample, type TrialImages } from "./trial-images";

/** Keeps the history pool, shows it between examples, and records each review. */
export class Reviewing {
  private readonly examples = new Map<number, Example>();
  /** The page that was last in view is kept, so that most trials add only one thumbnail. */
  private canvases = new Map<Example, HTMLCanvasElement>();
  private openReviews = 0;

  constructor(
    private readonly session: Session,
    private readonly plan: Plan,
    private readonly images: TrialImages,
    private readonly clock: TeachingClock,
  ) {}

  /** Fetches the examples that were answered before this page was opened. */
  async recover(): Promise<void> {
    const pool = await this.whileLoading(this.session.request<HistoryPool>("pool"));
    for (const example of pool.examples) this.examples.set(example.trial_index, example);
  }

  add({ index, image, joins_pool }: TrialToShow, label: string): void {
    if (joins_pool) this.examples.set(index, { trial_index: index, label, image });
  }

  async showBefore(due: TrialToShow): Promise<void> {
    const isLast = !isExample(due);
    const trial: HistoryPoolTrial = {
      examples: () => [...this.examples.values()],
      load: (examples) => this.whileLoading(this.draw(examples)),
      on_review: (example, beside) => this.review(example, beside, due.index),
      labels: this.plan.choices,
      image_height_px: imageHeightPx(this.plan),
      heading_html: text(isLast ? "last_pool_heading" : "pool_heading"),
      hint_html: text("pool_hint"),
      close_html: text("close_hint"),
      button_html: text(isLast ? "to_test_button" : "next_example_button"),
    };
    await runStep({ type: HistoryPoolPlugin, ...trial });
  }

  private async draw(examples: Example[]): Promise<Map<Example, HTMLCanvasElement>> {
    const drawOne = async (example: Example) => {
      const image = await this.images.decode(example.image);
      const canvas = toCanvas(image);
      image.close();
      return canvas;
    };
    const drawn = examples.map(
      async (each) => [each, this.canvases.get(each) ?? (await drawOne(each))] as const,
    );
    return (this.canvases = new Map(await Promise.all(drawn)));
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

  private whileLoading<T>(work: Promise<T>): Promise<T> {
    return this.clock.excluding(this.session.whileLoading(work));
  }
}
