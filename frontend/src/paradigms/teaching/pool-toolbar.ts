import { find } from "../../screens/html";
import { text } from "../../screens/texts";
import type { PoolPages } from "./pool-pages";

/** These are the buttons that turn the history pool's pages, and its filter by label. */
export class PoolToolbar {
  readonly element = document.createElement("div");

  constructor(
    private readonly pages: PoolPages<{ label: string }>,
    labels: string[],
    private readonly onChange: () => void,
  ) {
    this.element.className = "pool-pages";
    // These are not jsPsych's buttons, which ignore the second of two quick clicks.
    this.element.innerHTML = `
      <button type="button" value="earlier">${text("earlier_button")}</button>
      <output></output>
      <button type="button" value="later">${text("later_button")}</button>
      <label>${text("pool_filter")} <select><option>${text("all_examples")}</option></select></label>`;
    for (const direction of ["earlier", "later"] as const) {
      this.button(direction).onclick = () => this.turn(direction);
    }
    const filter = find(this.element, "select", HTMLSelectElement);
    filter.append(...labels.map((label) => new Option(label)));
    filter.onchange = () => {
      pages.filter(labels[filter.selectedIndex - 1]);
      onChange();
    };
  }

  turn(direction: "earlier" | "later"): void {
    if (this.pages.turn(direction)) this.onChange();
  }

  draw(): void {
    find(this.element, "output", HTMLElement).innerHTML = text("pool_range", this.pages.range);
    // A button that was really disabled would drop the keyboard's focus.
    this.button("earlier").ariaDisabled = String(!this.pages.hasEarlier);
    this.button("later").ariaDisabled = String(!this.pages.hasLater);
  }

  private button(direction: "earlier" | "later"): HTMLElement {
    return find(this.element, `[value=${direction}]`, HTMLElement);
  }
}
