/** Unlike crypto.randomUUID, this also works on a lab's plain-HTTP network. */
export function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Returns the secret by which the server recognises an anonymous participant who comes back. */
export function browserKey(): string {
  try {
    const key = localStorage.getItem("psychlab-browser-key") ?? randomId();
    localStorage.setItem("psychlab-browser-key", key);
    return key;
  } catch {
    // With storage blocked, the address is the one thing that survives a reload.
    if (!/^#[0-9a-f]{32}$/.test(location.hash)) history.replaceState(null, "", `#${randomId()}`);
    return location.hash.slice(1);
  }
}
