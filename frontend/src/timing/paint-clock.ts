/**
 * When a frame really reached the screen, from Element Timing. Under load an animation frame's
 * timestamp can look perfect while its picture is late or never shown.
 */

const REPORT_TIMEOUT_MS = 500;

interface ElementEntry extends PerformanceEntry {
  identifier: string;
  renderTime: number;
}

export class PaintClock {
  private readonly observer?: PerformanceObserver;
  private readonly waiting = new Map<string, (paintedAt: number) => void>();

  constructor(private readonly parent: HTMLElement) {
    if (!PerformanceObserver.supportedEntryTypes.includes("element")) return;
    this.observer = new PerformanceObserver((list) => {
      for (const entry of list.getEntries() as ElementEntry[]) {
        this.waiting.get(entry.identifier)?.(entry.renderTime);
      }
    });
    this.observer.observe({ type: "element" });
  }

  /** Call it in the frame to be timed. A browser reports an element once, so each is new. */
  mark(name: string): Promise<number> {
    const marker = document.createElement("div");
    marker.className = "paint-marker";
    marker.ariaHidden = "true";
    marker.setAttribute("elementtiming", name);
    marker.textContent = ".";
    this.parent.append(marker);
    return new Promise((resolve) => this.waiting.set(name, resolve));
  }

  /** The time between two marks, or undefined if the browser does not say. */
  async between(marks: Promise<number>[]): Promise<number | undefined> {
    if (!this.observer) return undefined;
    const [start, end] = await Promise.race([
      Promise.all(marks),
      new Promise<never[]>((resolve) => setTimeout(resolve, REPORT_TIMEOUT_MS, [])),
    ]);
    this.observer.disconnect();
    return start && end ? Math.max(end - start, 0) : undefined;
  }
}
