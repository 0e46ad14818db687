import { ParameterType } from "jspsych";

import { escapeHtml, find } from "../../screens/html";
import { definePlugin } from "../../screens/plugin";
import { nextPress, numberKeyIndex } from "../../timing/presses";
import { isCovered } from "../../timing/visibility";
import type { HistoryPool } from "../../transport/payloads";
import { continueButton, keyHint, teachingLayout, toFigure } from "../elements";
import { PoolPages } from "./pool-pages";
import { PoolToolbar } from "./pool-toolbar";

const MAX_ENLARGED = 2;
const ROW_LENGTH = 10;
/** In a lower window, a second row of thumbnails would leave the enlarged examples too small. */
const TWO_ROWS_FROM_PX = 640;

export type Example = HistoryPool["examples"][number];

export interface HistoryPoolTrial {
  /** These are in the order of teaching. */
  examples: () => Example[];
  /** This draws the examples that come into view. */
  load: (examples: Example[]) => Promise<Map<Example, HTMLCanvasElement>>;
  /** This is called as an example is enlarged, and the function that it returns as it is closed. */
  on_review: (example: Example, beside: Example | undefined) => () => void;
  /** The filter lists labels in this order. */
  labels: string[];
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
    examples: { type: ParameterType.FUNCTION },
    load: { type: ParameterType.FUNCTION },
    on_review: { type: ParameterType.FUNCTION },
    labels: { type: ParameterType.STRING, array: true },
    image_height_px: { type: ParameterType.INT },
    heading_html: { type: ParameterType.HTML_STRING },
    hint_html: { type: ParameterType.HTML_STRING },
    close_html: { type: ParameterType.HTML_STRING },
    button_html: { type: ParameterType.HTML_STRING },
  },
  data: {},

  async trial(display, trial) {
    const controls = `<div class="thumbnails"></div>${continueButton(trial.button_html)}`;
    const layout = teachingLayout(
      display,
      "blank",
      trial.image_height_px,
      trial.heading_html,
      controls,
    );
    const pool = new PoolView(layout, trial);
    await pool.showPage();
    layout.dataset.phase = "pool";

    const listening = new AbortController();
    addEventListener("keydown", (event) => pool.onKey(event), { signal: listening.signal });
    const button = find(layout, ".jspsych-btn", HTMLElement);
    button.focus({ preventScroll: true });
    const press = nextPress([button], () => undefined, performance.now());
    // Pages load one at a time, and none is still loading when the next trial begins.
    while (!(await Promise.race([press, pool.pageChanged]))) await pool.showPage();
    listening.abort();
    pool.closeAll();
    layout.dataset.phase = "answered";
    return {};
  },
});

class PoolView {
  /** This resolves once a page other than the one last loaded is wanted. */
  pageChanged = Promise.resolve(undefined);
  private onPageChange?: (value: undefined) => void;
  private readonly pages: PoolPages<Example>;
  private readonly toolbar?: PoolToolbar;
  /** These are oldest first. They stay while pages turn, so that any two can be compared. */
  private readonly enlarged = new Map<Example, { figure: HTMLElement; onClose: () => void }>();
  private thumbnails = new Map<Example, HTMLElement>();

  constructor(
    private readonly layout: HTMLElement,
    private readonly trial: HistoryPoolTrial,
  ) {
    const examples = trial.examples();
    this.pages = new PoolPages(examples, ROW_LENGTH * (innerHeight < TWO_ROWS_FROM_PX ? 1 : 2));
    if (this.pages.hasEarlier) {
      const labels = trial.labels.filter((label) => examples.some((each) => each.label === label));
      this.toolbar = new PoolToolbar(this.pages, labels, () => this.onPageChange?.(undefined));
      find(layout, ".thumbnails", HTMLElement).before(this.toolbar.element);
    }
  }

  async showPage(): Promise<void> {
    this.pageChanged = new Promise((resolve) => (this.onPageChange = resolve));
    const asked = this.pages.inView();
    const canvases = await this.trial.load(asked);
    // If the page was turned meanwhile, these would be shown under another page's numbers.
    const wanted = this.pages.inView();
    if (wanted.length !== asked.length || wanted.some((each, at) => each !== asked[at])) return;
    const row = find(this.layout, ".thumbnails", HTMLElement);
    const hadFocus = row.contains(document.activeElement);
    // A short last page keeps the rows of a full one, so that the buttons do not move.
    if (this.thumbnails.size > 0) row.style.minHeight = `${row.getBoundingClientRect().height}px`;
    this.thumbnails = new Map(
      [...canvases].map(([each, canvas], index) => [each, this.thumbnail(each, index, canvas)]),
    );
    row.replaceChildren(...this.thumbnails.values());
    if (hadFocus) row.querySelector("button")?.focus({ preventScroll: true });
    this.toolbar?.draw();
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
    const example = [...this.thumbnails.keys()][numberKeyIndex(event.code) ?? -1];
    if (example) this.toggle(example);
    else if (event.key === "ArrowLeft") this.toolbar?.turn("earlier");
    else if (event.key === "ArrowRight") this.toolbar?.turn("later");
    else return;
    // The filter would otherwise take the same key as a choice of label.
    event.preventDefault();
  }

  closeAll(): void {
    for (const example of this.enlarged.keys()) this.close(example);
    this.draw();
  }

  private thumbnail(example: Example, index: number, canvas: HTMLCanvasElement): HTMLElement {
    const thumbnail = document.createElement("button");
    thumbnail.type = "button";
    thumbnail.innerHTML = `${keyHint(index)}<span>${escapeHtml(example.label)}</span>`;
    thumbnail.prepend(canvas);
    // The second click of a double click would close what the first opened.
    thumbnail.onclick = ({ detail }) => detail > 1 || this.toggle(example);
    return thumbnail;
  }

  private toggle(example: Example): void {
    const canvas = this.thumbnails.get(example)?.querySelector("canvas");
    if (this.enlarged.has(example)) this.close(example);
    else if (canvas) {
      const [oldest] = this.enlarged.keys();
      if (oldest && this.enlarged.size === MAX_ENLARGED) this.close(oldest);
      const [beside] = this.enlarged.keys();
      const figure = toFigure(canvas, escapeHtml(example.label));
      figure.onclick = () => this.toggle(example);
      this.enlarged.set(example, { figure, onClose: this.trial.on_review(example, beside) });
    }
    this.draw();
  }

  private close(example: Example): void {
    this.enlarged.get(example)?.onClose();
    this.enlarged.delete(example);
  }

  private draw(): void {
    for (const [example, thumbnail] of this.thumbnails) {
      thumbnail.ariaPressed = String(this.enlarged.has(example));
    }
    const figures = find(this.layout, ".figures", HTMLElement);
    figures.innerHTML =
      this.enlarged.size > 0 ? "" : `<p>${this.trial.hint_html}<br>${this.trial.close_html}</p>`;
    for (const { figure } of this.enlarged.values()) figures.append(figure);
  }
}
