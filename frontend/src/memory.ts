/** Small things about a run that should outlast a reload, where the browser lets them. */

type Topic = "calibration" | "place" | "unsent" | "withdrawal";

/** A value of null forgets it. */
export function remember(topic: Topic, token: string, value: string | null): void {
  try {
    if (value === null) localStorage.removeItem(prefixOf(topic) + token);
    else localStorage.setItem(prefixOf(topic) + token, value);
  } catch {
    // Storage is blocked, so the participant is asked again.
  }
}

export function recall(topic: Topic, token: string): string | null {
  try {
    return localStorage.getItem(prefixOf(topic) + token);
  } catch {
    return null;
  }
}

/** The runs of which this browser remembers `topic`. */
export function tokensWith(topic: Topic): string[] {
  const prefix = prefixOf(topic);
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    return keys.map((key) => key.slice(prefix.length));
  } catch {
    return [];
  }
}

function prefixOf(topic: Topic): string {
  return `psychlab-${topic}-`;
}
