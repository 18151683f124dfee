const DIRECTIONS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** This makes an item straight ahead win over a nearer one off to the side. */
const SIDEWAYS_COST = 3;

/** An arrow moves to the nearest item in its direction, and Home and End to the first and the last. */
export function moveFocus(event: KeyboardEvent, selector: string): void {
  const { key, altKey, ctrlKey, metaKey } = event;
  if (altKey || ctrlKey || metaKey) return;
  const items = Array.from((event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(selector));
  const direction = DIRECTIONS[key];
  if (!direction && key !== "Home" && key !== "End") return;
  event.preventDefault();
  (direction
    ? nearest(event.target as HTMLElement, items, direction)
    : items.at(key === "Home" ? 0 : -1)
  )?.focus();
}

function nearest(from: HTMLElement, items: HTMLElement[], [x, y]: [number, number]): HTMLElement | undefined {
  const ahead = items.flatMap((item) => {
    const [dx, dy] = [item.offsetLeft - from.offsetLeft, item.offsetTop - from.offsetTop];
    const [along, across] = [dx * x + dy * y, Math.abs(dx * y + dy * x)];
    return along > 0 ? { item, cost: along + across * SIDEWAYS_COST } : [];
  });
  return ahead.toSorted((a, b) => a.cost - b.cost)[0]?.item;
}
