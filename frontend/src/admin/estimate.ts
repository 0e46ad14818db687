/** Updates the estimate of length and cost on the admin's study form as the researcher types. */

const DEBOUNCE_MS = 400;

const output = document.querySelector<HTMLOutputElement>("output#estimate");
let debounce: ReturnType<typeof setTimeout> | undefined;
let latestRequest = new AbortController();

async function updateEstimate(output: HTMLOutputElement, form: HTMLFormElement): Promise<void> {
  latestRequest.abort();
  latestRequest = new AbortController();
  const request = { method: "POST", body: new FormData(form), signal: latestRequest.signal };
  try {
    const response = await fetch(output.dataset.url ?? "", request);
    const reply = (await response.json()) as { text: string; is_valid: boolean };
    output.value = reply.text;
    output.classList.toggle("bad", !reply.is_valid);
  } catch {
    // An old estimate would mislead.
    if (!request.signal.aborted) output.value = "No estimate: the site did not answer.";
  }
}

output?.form?.addEventListener("input", () => {
  clearTimeout(debounce);
  debounce = setTimeout(() => output.form && void updateEstimate(output, output.form), DEBOUNCE_MS);
});
