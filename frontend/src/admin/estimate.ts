/** Updates the estimate and the drawing on the admin's study form as the researcher types. */

import { sendTablesAsFiles, showUpload, type Upload } from "./tables";

interface Reply {
  text: string;
  /** This is HTML, and is missing while the form has an error. */
  drawing?: string;
  is_valid: boolean;
  uploads: Record<string, Upload>;
}

const DEBOUNCE_MS = 400;

const output = document.querySelector<HTMLOutputElement>("output#estimate");
const journey = document.querySelector("#journey");
let debounce: ReturnType<typeof setTimeout> | undefined;
let latestRequest = new AbortController();

function draw(html?: string): void {
  journey?.classList.toggle("is-stale", !html);
  if (journey && html) journey.innerHTML = html;
}

async function updateEstimate(output: HTMLOutputElement, form: HTMLFormElement): Promise<void> {
  latestRequest.abort();
  latestRequest = new AbortController();
  const request = { method: "POST", body: new FormData(form), signal: latestRequest.signal };
  try {
    const response = await fetch(output.dataset.url ?? "", request);
    const reply = (await response.json()) as Reply;
    output.value = reply.text;
    output.classList.toggle("bad", !reply.is_valid);
    draw(reply.drawing);
    for (const [name, upload] of Object.entries(reply.uploads)) showUpload(form, name, upload);
  } catch {
    // An old estimate would mislead.
    if (request.signal.aborted) return;
    output.value = "No estimate: the site did not answer.";
    draw();
  }
}

function updateSoon(): void {
  // A late reply must not put an uploaded table over what has been typed or chosen since.
  latestRequest.abort();
  clearTimeout(debounce);
  debounce = setTimeout(
    () => output?.form && void updateEstimate(output, output.form),
    DEBOUNCE_MS,
  );
}

output?.form?.addEventListener("formdata", sendTablesAsFiles);
output?.form?.addEventListener("input", updateSoon);
// After Back, the browser restores what was typed with no input event.
const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
if (navigation?.type === "back_forward") updateSoon();

// The stages and the next step are links beside the form, which would drop what has been typed.
let isUnsaved = output?.classList.contains("bad") ?? false;
output?.form?.addEventListener("input", () => (isUnsaved = true));
output?.form?.addEventListener("submit", () => (isUnsaved = false));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
