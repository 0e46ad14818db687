/** Small things that should outlast a reload, where the browser lets them. */

export function remember(key: string, value: string | null): void {
  try {
    if (value === null) localStorage.removeItem(`psychlab-${key}`);
    else localStorage.setItem(`psychlab-${key}`, value);
  } catch {
    // Storage is blocked, so the participant is asked again.
  }
}

export function recall(key: string): string | null {
  try {
    return localStorage.getItem(`psychlab-${key}`);
  } catch {
    return null;
  }
}
