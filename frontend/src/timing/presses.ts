/** Each fresh press gives one answer, timed by its event and not by when the handler ran. */

import { coveredMs, isCovered } from "./visibility";

export interface Press {
  index: number;
  timeStamp: number;
  method: "keyboard" | "pointer" | "script";
  /** The response time leaves out any time for which a notice covered the buttons. */
  rtMs: number;
}

/** Keeps a held key or a double click from running through several screens. */
export function ignoreRepeatedPresses(): void {
  const block = (event: KeyboardEvent | MouseEvent) => {
    const isRepeat =
      event instanceof KeyboardEvent
        ? event.repeat && ["Enter", " "].includes(event.key)
        : event.detail > 1;
    if (isRepeat && event.target instanceof Element && event.target.closest(".jspsych-btn")) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  addEventListener("keydown", block, true);
  addEventListener("click", block, true);
}

/** Reads a number key by its position, so Caps Lock and layout do not matter. 0 is the tenth. */
export function numberKeyIndex(code: string): number | undefined {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(code)?.[1];
  return digit === undefined ? undefined : (Number(digit) + 9) % 10;
}

export function continueKeyIndex(code: string): number | undefined {
  return ["Space", "Enter", "NumpadEnter"].includes(code) ? 0 : undefined;
}

/** Resolves to the first press of a button, or of its key, that began at or after `sinceMs`. */
export function nextPress(
  buttons: HTMLElement[],
  indexOfKey: (code: string) => number | undefined,
  sinceMs: number,
): Promise<Press> {
  const listening = new AbortController();
  const { signal } = listening;
  const coveredBeforeMs = coveredMs();
  return new Promise((resolve) => {
    const accept = (press: Omit<Press, "rtMs">, { isTrusted }: Event) => {
      if (press.timeStamp < sinceMs || isCovered()) return;
      listening.abort();
      const rtMs = Math.max(press.timeStamp - sinceMs - (coveredMs() - coveredBeforeMs), 0);
      resolve({ ...press, rtMs, method: isTrusted ? press.method : "script" });
    };
    const onKey = (event: KeyboardEvent) => {
      const index = indexOfKey(event.code);
      if (index === undefined || index >= buttons.length || isCovered()) return;
      if (event.target instanceof Element && event.target.closest("header")) return;
      if (event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      if (!event.repeat) accept({ index, timeStamp: event.timeStamp, method: "keyboard" }, event);
    };
    addEventListener("keydown", onKey, { signal });
    buttons.forEach((button, index) => {
      // A click is decided when the button goes down, although it fires on the way up.
      let downAt: number | undefined;
      button.addEventListener("pointerdown", (event) => (downAt = event.timeStamp), { signal });
      const onClick = (event: MouseEvent) => {
        const { detail, timeStamp } = event;
        if (detail === 0) accept({ index, timeStamp, method: "keyboard" }, event);
        else accept({ index, timeStamp: downAt ?? timeStamp, method: "pointer" }, event);
      };
      button.addEventListener("click", onClick, { signal });
    });
  });
}
