const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000, y: 31_536_000_000 };
const TERM = /(\d+(?:\.\d+)?) ?(ms|[smhdwy]) ?/g;

export const DAY_MS = UNIT_MS.d;

/** Reads `500ms`, `1h30m` or `90d`. */
export function millisecondsOf(text: string): number | undefined {
  let total = 0;
  const rest = text.slice(0, 64).replace(TERM, (_term, count: string, unit: keyof typeof UNIT_MS) => {
    total += Number(count) * UNIT_MS[unit];
    return "";
  });
  return rest === "" && text !== "" ? Math.round(total) : undefined;
}
