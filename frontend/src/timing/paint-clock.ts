/**
 * Learns from Element Timing when a frame really reached the screen. Under load, an animation
 * frame's timestamp can look perfect while its picture is late or never shown.
 */

const REPORT_TIMEOUT_MS = 500;

type Mark = "image" | "after";

interface ElementEntry extends PerformanceEntry {
  identifier: Mark;
  renderTime: number;
}

export class PaintClock {
  private observer?: PerformanceObserver;
  private readonly markers: Record<Mark, HTMLElement>;
  private readonly paintedAt: Partial<Record<Mark, number>> = {};
  private readonly reported: Promise<void>;

  /** The markers are laid out now, hidden, so that marking a frame does not delay it. */
  constructor(parent: HTMLElement) {
    this.markers = { image: addMarker(parent, "image"), after: addMarker(parent, "after") };
    // Drawing a page's first marker is slow, so a spare one goes first.
    addMarker(parent, "spare").style.visibility = "visible";
    this.reported = new Promise((resolve) => {
      if (!PerformanceObserver.supportedEntryTypes.includes("element")) return;
      this.observer = new PerformanceObserver((list) => {
        for (const entry of list.getEntries() as ElementEntry[]) {
          this.paintedAt[entry.identifier] = entry.renderTime;
        }
        if (this.paintedAt.image && this.paintedAt.after) resolve();
      });
      this.observer.observe({ type: "element" });
    });
  }

  /** Marks the current frame to be timed. A browser reports only the first paint of an element. */
  mark(name: Mark): void {
    this.markers[name].style.visibility = "visible";
  }

  /** Resolves to the time for which the image was painted, or undefined if it is not reported. */
  async imageMs(): Promise<number | undefined> {
    if (!this.observer) return undefined;
    await Promise.race([this.reported, new Promise((end) => setTimeout(end, REPORT_TIMEOUT_MS))]);
    this.observer.disconnect();
    const { image, after } = this.paintedAt;
    return image && after ? Math.max(after - image, 0) : undefined;
  }
}

function addMarker(parent: HTMLElement, name: string): HTMLElement {
  const marker = document.createElement("div");
  marker.className = "paint-marker";
  marker.ariaHidden = "true";
  marker.setAttribute("elementtiming", name);
  marker.textContent = ".";
  return parent.appendChild(marker);
}
