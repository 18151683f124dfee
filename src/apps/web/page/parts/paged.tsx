import { useState } from "preact/hooks";
import type { View } from "./view.ts";

const FIRST = 25;
const MORE = 200;

/** A machine may have 10,000 of anything. Gives the first few, and the button for more. */
export function usePaged<T>(items: readonly T[]): [T[], View] {
  const [limit, setLimit] = useState(FIRST);
  const left = items.length - limit;
  const button = (
    <button class="more" onClick={() => setLimit(limit + MORE)}>
      Show {left > MORE ? `${MORE} of ${left}` : left} more
    </button>
  );
  return [items.slice(0, limit), left > 0 ? button : null];
}
