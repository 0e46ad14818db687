/** Handles the tables on the admin's study form, each a text area with a file field below it. */

export interface Upload {
  /** This is the name of the text area. */
  target: string;
  /** The table is null if the file was refused, and the note then says why. */
  table: string | null;
  note: string;
}

/** The server takes long files, but only short fields. */
export function sendTablesAsFiles({ target, formData }: FormDataEvent): void {
  const form = target as HTMLFormElement;
  for (const area of form.querySelectorAll<HTMLTextAreaElement>("textarea.rows")) {
    if (area.value) formData.set(area.name, new Blob([area.value]), "table.txt");
  }
}

/** Moves a file's table into its text area, so that what is shown is what will be saved. */
export function showUpload(form: HTMLFormElement, name: string, upload: Upload): void {
  const input = form.elements.namedItem(name) as HTMLInputElement;
  const area = form.elements.namedItem(upload.target) as HTMLTextAreaElement;
  const done = `${input.files?.[0]?.name ?? "The file"} is now in the box above. Save to keep it.`;
  const note = Object.assign(document.createElement("span"), {
    role: "status",
    className: upload.table === null ? "upload-note bad" : "upload-note",
    textContent: upload.table === null ? upload.note : `${done} ${upload.note}`,
  });
  input.parentElement?.querySelector(".upload-note")?.remove();
  input.after(note);
  // A refused file stays, so that the form is not saved as though it had been read.
  if (upload.table === null) return;
  area.value = upload.table;
  input.value = "";
}
