/** Keeps small values about a run in localStorage, so that they survive a reload. */

type KeyKind = "calibration" | "place" | "unsent" | "withdrawal";

/** Stores a value, or removes it if it is null. */
export function writeLocal(kind: KeyKind, token: string, value: string | null): void {
  try {
    if (value === null) localStorage.removeItem(prefixOf(kind) + token);
    else localStorage.setItem(prefixOf(kind) + token, value);
  } catch {
    // Storage is blocked, so the participant is asked again.
  }
}

export function readLocal(kind: KeyKind, token: string): string | null {
  try {
    return localStorage.getItem(prefixOf(kind) + token);
  } catch {
    return null;
  }
}

export function tokensWith(kind: KeyKind): string[] {
  const prefix = prefixOf(kind);
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    return keys.map((key) => key.slice(prefix.length));
  } catch {
    return [];
  }
}

function prefixOf(kind: KeyKind): string {
  return `psychlab-${kind}-`;
}
