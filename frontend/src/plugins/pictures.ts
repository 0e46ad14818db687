import { escape } from "../html";

/** A canvas, since a page may make no image URLs, and it has no "open in new tab". */
export function picture(image: ImageBitmap): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d", { alpha: false })?.drawImage(image, 0, 0);
  return canvas;
}

export function figure(image: ImageBitmap, captionHtml = ""): HTMLElement {
  const element = document.createElement("figure");
  element.innerHTML = `<figcaption>${captionHtml}</figcaption>`;
  element.prepend(picture(image));
  return element;
}

/** The number key that stands for a place, if there is one. */
export function keyHint(index: number): string {
  return index < 10 ? `<kbd aria-hidden="true">${(index + 1) % 10}</kbd>` : "";
}

export function choiceButtons(labels: string[]): string {
  const button = (label: string, index: number) =>
    `<button type="button" class="jspsych-btn"><span>${escape(label)}</span>${keyHint(index)}</button>`;
  return labels.map(button).join("");
}

/** The layout that questions, feedback and the history pool share, so that pictures stay put. */
export function lesson(
  display: HTMLElement,
  phase: string,
  heightPx: number,
  headingHtml: string,
  controlsHtml: string,
): HTMLElement {
  display.innerHTML = `
    <div class="lesson" data-phase="${phase}" style="--image-height: ${heightPx}px">
      <h1>${headingHtml}</h1>
      <div class="figures"></div>
      <div class="controls">${controlsHtml}</div>
    </div>`;
  return display.firstElementChild as HTMLElement;
}

export function tidy(value: number): number {
  return Math.round(value * 100) / 100;
}
