// Shows what the form's present options would render, or why they cannot be rendered.
const form = document.querySelector("#stimulusset_form");
const output = document.querySelector("#render-estimate");
let latest = 0;

async function update() {
  const request = ++latest;
  const options = new URLSearchParams(new FormData(form));
  options.delete("csrfmiddlewaretoken");
  const response = await fetch(`${output.dataset.url}?${options}`, { redirect: "error" });
  const { text, is_refused } = await response.json();
  // A slow reply must not replace that to a later change.
  if (request === latest) {
    output.textContent = text;
    output.className = is_refused ? "errornote" : "";
  }
}

form.addEventListener("input", update);
// The browser restores the options after Back, with no input event.
window.addEventListener("pageshow", update);
