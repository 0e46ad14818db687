import { ParameterType } from "jspsych";

import { nextPress } from "../../timing/presses";
import { nextVisibleFrame, onVisibilityChange } from "../../timing/visibility";
import { find } from "../html";
import { definePlugin } from "../plugin";

const REPEATS = 5;
/** The dot is slow, since it moves on for as long as the person takes to react. */
const SPEED_MM_PER_S = 25;
/** The dot starts short of the blind spot, even at the nearest believable distance. */
const FIRST_GAP_MM = 30;
const PAUSE_MS = 700;

/** Moves a dot leftwards from a square until a press. It gives no gaps if the person gives up. */
export const BlindSpotPlugin = definePlugin<{ px_per_mm: number; button_html: string }>({
  name: "psychlab-blind-spot",
  parameters: {
    px_per_mm: { type: ParameterType.FLOAT },
    button_html: { type: ParameterType.HTML_STRING },
  },
  data: { gaps_px: { type: ParameterType.FLOAT, array: true } },

  async trial(display, trial) {
    display.innerHTML = `
      <div class="blind-spot">
        <div class="field"><div class="square"></div><div class="dot"></div></div>
        <p class="count"></p>
        <button type="button" class="jspsych-btn">${trial.button_html}</button>
      </div>`;
    const part = (selector: string) => find(display, selector, HTMLElement);
    const [dot, targets] = [part(".dot"), [part(".field"), part("button")]];
    const [firstPx, roomPx] = [FIRST_GAP_MM * trial.px_per_mm, part(".square").offsetLeft];
    const gaps_px: number[] = [];

    while (gaps_px.length < REPEATS) {
      part(".count").textContent = `${gaps_px.length + 1} / ${REPEATS}`;
      let startMs = (await nextVisibleFrame()) + PAUSE_MS;
      // Someone who has looked away has lost the dot, so it starts again.
      const moving = new AbortController();
      onVisibilityChange(() => (startMs = performance.now() + PAUSE_MS), moving.signal);
      const gapPx = (atMs: number) => {
        const movedPx = (Math.max(atMs - startMs, 0) / 1000) * SPEED_MM_PER_S * trial.px_per_mm;
        // At the edge of the window it starts again.
        return firstPx + (movedPx % (roomPx - firstPx));
      };
      let frame = requestAnimationFrame(function move(atMs) {
        dot.style.translate = `${-gapPx(atMs)}px`;
        frame = requestAnimationFrame(move);
      });
      const press = await nextPress(targets, (code) => (code === "Space" ? 0 : undefined), startMs);
      cancelAnimationFrame(frame);
      moving.abort();
      if (press.index === 1) return { gaps_px: [] };
      gaps_px.push(gapPx(press.timeStamp));
    }
    return { gaps_px };
  },
});
