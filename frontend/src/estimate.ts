/** The admin's study form says what it comes to, or what is wrong with it, as it is typed. */

const PAUSE_MS = 400;

const output = document.querySelector<HTMLOutputElement>("output#estimate");
let pause: ReturnType<typeof setTimeout> | undefined;
let latest = new AbortController();

async function ask(output: HTMLOutputElement, form: HTMLFormElement): Promise<void> {
  latest.abort();
  latest = new AbortController();
  const request = { method: "POST", body: new FormData(form), signal: latest.signal };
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
  clearTimeout(pause);
  pause = setTimeout(() => output.form && void ask(output, output.form), PAUSE_MS);
});

export {};
