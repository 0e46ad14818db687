import { find } from "../../screens/html";
import { runStep, textStep } from "../../screens/steps";
import { text } from "../../screens/texts";
import type { Rest } from "../../transport/payloads";

const TICK_MS = 200;

/** Shows a rest, whose button counts down its shortest length, and resolves to how long it took. */
export async function takeRest({ block, least_s }: Rest): Promise<number> {
  const startMs = performance.now();
  const countDown = () => {
    const button = find(document, "#task button", HTMLButtonElement);
    const leftS = Math.ceil(least_s - (performance.now() - startMs) / 1000);
    const html = text("continue_button") + (leftS > 0 ? ` (${leftS})` : "");
    if (button.innerHTML !== html) button.innerHTML = html;
    button.disabled = leftS > 0;
    if (button.disabled) setTimeout(countDown, TICK_MS);
    else button.focus({ preventScroll: true });
  };
  await runStep({ ...textStep(text("rest", { block })), on_load: countDown });
  return Math.round(performance.now() - startMs);
}
