import { ParameterType } from "jspsych";

import { escapeHtml, find } from "../../screens/html";
import { definePlugin } from "../../screens/plugin";
import { nextPress, numberKeyIndex } from "../../timing/presses";
import { isCovered } from "../../timing/visibility";
import { keyHint, teachingLayout, toCanvas, toFigure } from "../elements";

const MAX_ENLARGED = 2;

export interface Example {
  trial_index: number;
  label: string;
  image: ImageBitmap;
}

export interface HistoryPoolTrial {
  /** The plugin closes the examples' images when it ends. */
  load: () => Promise<Example[]>;
  /** This is called as an example is enlarged, and the function that it returns as it is closed. */
  on_review: (example: Example, beside: Example | undefined) => () => void;
  image_height_px: number;
  heading_html: string;
  hint_html: string;
  close_html: string;
  button_html: string;
}

/** Shows labelled thumbnails. A click or key enlarges one, and two can be enlarged side by side. */
export const HistoryPoolPlugin = definePlugin<HistoryPoolTrial>({
  name: "psychlab-history-pool",
  parameters: {
    load: { type: ParameterType.FUNCTION },
    on_review: { type: ParameterType.FUNCTION },
    image_height_px: { type: ParameterType.INT },
    heading_html: { type: ParameterType.HTML_STRING },
    hint_html: { type: ParameterType.HTML_STRING },
    close_html: { type: ParameterType.HTML_STRING },
    button_html: { type: ParameterType.HTML_STRING },
  },
  data: {},

  async trial(display, trial) {
    const examples = await trial.load();
    const controls = `<div class="thumbnails"></div>
      <button type="button" class="jspsych-btn">${trial.button_html}</button>`;
    const layout = teachingLayout(
      display,
      "pool",
      trial.image_height_px,
      trial.heading_html,
      controls,
    );
    const pool = new PoolView(layout, trial, examples);

    const listening = new AbortController();
    addEventListener("keydown", (event) => pool.onKey(event), { signal: listening.signal });
    const continueButton = find(layout, ".jspsych-btn", HTMLElement);
    continueButton.focus({ preventScroll: true });
    await nextPress([continueButton], () => undefined, performance.now());
    listening.abort();
    layout.dataset.phase = "answered";
    pool.closeAll();
    for (const { image } of examples) image.close();
    return {};
  },
});

class PoolView {
  /** This maps each enlarged example, oldest first, to the function to call when it closes. */
  private readonly enlarged = new Map<Example, () => void>();
  private readonly thumbnails = new Map<Example, HTMLElement>();

  constructor(
    private readonly layout: HTMLElement,
    private readonly trial: HistoryPoolTrial,
    private readonly examples: Example[],
  ) {
    examples.forEach((example, index) => {
      const thumbnail = document.createElement("button");
      thumbnail.type = "button";
      thumbnail.innerHTML = `${keyHint(index)}<span>${escapeHtml(example.label)}</span>`;
      thumbnail.prepend(toCanvas(example.image));
      // The second click of a double click would close what the first opened.
      thumbnail.onclick = ({ detail }) => detail > 1 || this.toggle(example);
      this.thumbnails.set(example, thumbnail);
    });
    find(layout, ".thumbnails", HTMLElement).append(...this.thumbnails.values());
    this.draw();
  }

  onKey(event: KeyboardEvent): void {
    if (event.ctrlKey || event.altKey || event.metaKey || isCovered()) return;
    if (event.repeat) {
      // A held Enter would press the focused thumbnail over and over.
      if (event.key === "Enter") event.preventDefault();
      return;
    }
    if (event.key === "Escape") this.closeAll();
    const example = this.examples[numberKeyIndex(event.code) ?? -1];
    if (example) this.toggle(example);
  }

  closeAll(): void {
    for (const example of this.enlarged.keys()) this.close(example);
    this.draw();
  }

  private toggle(example: Example): void {
    if (this.enlarged.has(example)) this.close(example);
    else {
      const [oldest] = this.enlarged.keys();
      if (oldest && this.enlarged.size === MAX_ENLARGED) this.close(oldest);
      const [beside] = this.enlarged.keys();
      this.enlarged.set(example, this.trial.on_review(example, beside));
    }
    this.draw();
  }

  private close(example: Example): void {
    this.enlarged.get(example)?.();
    this.enlarged.delete(example);
  }

  private draw(): void {
    for (const [example, thumbnail] of this.thumbnails) {
      thumbnail.ariaPressed = String(this.enlarged.has(example));
    }
    const figures = find(this.layout, ".figures", HTMLElement);
    figures.innerHTML =
      this.enlarged.size > 0 ? "" : `<p>${this.trial.hint_html}<br>${this.trial.close_html}</p>`;
    for (const example of this.enlarged.keys()) {
      const shown = toFigure(example.image, escapeHtml(example.label));
      shown.onclick = () => this.toggle(example);
      figures.append(shown);
    }
  }
}
