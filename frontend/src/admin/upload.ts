/** Zips a folder for the admin's upload forms, since a form would lose the files' paths. */

import { downloadZip } from "client-zip";

function checkSize(input: HTMLInputElement, bytes: number): boolean {
  const limit = Number(input.dataset.maxBytes);
  input.setCustomValidity(bytes > limit ? `This is past the limit of ${limit / 2 ** 30} GiB.` : "");
  return bytes <= limit;
}

async function zipFolder(input: HTMLInputElement, files: File[]): Promise<void> {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (!checkSize(input, bytes)) return void input.reportValidity();
  input.setCustomValidity("The folder is still being read.");
  try {
    const zip = downloadZip(files.map((file) => ({ name: file.webkitRelativePath, input: file })));
    const folder = files[0]?.webkitRelativePath.split("/")[0] ?? "folder";
    const chosen = new DataTransfer();
    chosen.items.add(new File([await zip.blob()], `${folder}.zip`));
    input.files = chosen.files;
    input.setCustomValidity("");
    suggestName(input);
  } catch {
    input.setCustomValidity("The browser could not read this folder. Choose a zip of it instead.");
    input.reportValidity();
  }
}

/** Suggests a name for the stimulus set from its file, unless one has been typed. */
function suggestName(input: HTMLInputElement): void {
  const name = input.form?.querySelector<HTMLInputElement>("input[name=name]");
  const stem = input.files?.[0]?.name.replace(/\.zip$/i, "");
  if (!(name && stem && input.required) || name.value) return;
  const words = stem.normalize("NFKD").replace(/\p{M}/gu, "").match(/\w+/g) ?? [];
  name.value = words.join("-").slice(0, name.maxLength);
}

for (const input of document.querySelectorAll<HTMLInputElement>("input[data-max-bytes]")) {
  input.addEventListener("change", () => checkSize(input, input.files?.[0]?.size ?? 0));
  if (input.accept !== ".zip") continue;
  input.addEventListener("change", () => suggestName(input));
  const picker = Object.assign(document.createElement("input"), {
    type: "file",
    webkitdirectory: true,
    hidden: true,
    onchange: () => void zipFolder(input, [...(picker.files ?? [])]),
  });
  const button = Object.assign(document.createElement("button"), {
    type: "button",
    className: "button folder",
    textContent: "Choose a folder instead",
    onclick: () => picker.click(),
  });
  input.after(button, picker);
}
