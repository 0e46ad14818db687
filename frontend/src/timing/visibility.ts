let count = 0;

document.addEventListener("visibilitychange", () => {
  if (document.hidden) count++;
});

/** How often the page has been hidden. Compare two readings to learn if it was in between. */
export function timesHidden(): number {
  return count;
}
