import { escapeHtml, find } from "../screens/html";

export interface Picture {
  image: ImageBitmap;
  captionHtml: string;
}

/** A canvas needs no image URL, which the page may not make, and offers no "open in new tab". */
export function toCanvas(image: ImageBitmap | HTMLCanvasElement): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d", { alpha: false })?.drawImage(image, 0, 0);
  return canvas;
}

export function toFigure(image: ImageBitmap | HTMLCanvasElement, captionHtml = ""): HTMLElement {
  const element = document.createElement("figure");
  element.innerHTML = `<figcaption>${captionHtml}</figcaption>`;
  element.prepend(toCanvas(image));
  return element;
}

/** Draws pictures into a teaching layout, and closes their images. */
export function drawPictures(layout: HTMLElement, pictures: Picture[]): void {
  for (const { image, captionHtml } of pictures) {
    find(layout, ".figures", HTMLElement).append(toFigure(image, captionHtml));
    image.close();
  }
}

export function continueButton(html: string): string {
  return `<button type="button" class="jspsych-btn">${html}</button>`;
}

/** Only the first ten buttons have a number key. */
export function keyHint(index: number): string {
  return index < 10 ? `<kbd aria-hidden="true">${(index + 1) % 10}</kbd>` : "";
}

export function choiceButtons(labels: string[]): string {
  const button = (label: string, index: number) =>
    `<button type="button" class="jspsych-btn"><span>${escapeHtml(label)}</span>${keyHint(index)}</button>`;
  return labels.map(button).join("");
}

/** Questions, feedback and the history pool share this layout, so that their pictures stay put. */
export function teachingLayout(
  display: HTMLElement,
  phase: string,
  heightPx: number,
  headingHtml: string,
  controlsHtml: string,
): HTMLElement {
  display.innerHTML = `
    <div class="teaching" data-phase="${phase}" style="--image-height: ${heightPx}px">
      <h1>${headingHtml}</h1>
      <div class="figures"></div>
      <div class="controls">${controlsHtml}</div>
    </div>`;
  return display.firstElementChild as HTMLElement;
}

export function roundToHundredths(value: number): number {
  return Math.round(value * 100) / 100;
}
