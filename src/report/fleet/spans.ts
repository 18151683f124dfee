// Carries a coloured report from a machine to the operator's terminal.
import { PAINTS, type Span } from "#fleet/exchange.ts";
import { printable, type Style } from "../style.ts";

/** A report has no control characters of its own, so these can mark where a colour begins and ends. */
const [BEGIN, END] = ["\x02", "\x03"];

export function spansOf(render: (style: Style) => string): Span[] {
  const marking = PAINTS.map((paint, index) => [paint, (text: string) => `${BEGIN}${index}${text}${END}`]);
  const pieces = render(Object.fromEntries(marking) as Style).split(new RegExp(`(${BEGIN}\\d|${END})`));
  const open: Span["paint"][] = [];
  return pieces.flatMap((text) => {
    if (text === END) open.pop();
    else if (text.startsWith(BEGIN)) open.push(PAINTS[Number(text[1])]);
    else if (text !== "") return { text, paint: open.at(-1) };
    return [];
  });
}

/** Each line is indented, so that none can pass for one of the operator's own. */
export function linesOfSpans(spans: readonly Span[], style: Style): string[] {
  const painted = spans.map(({ text, paint }) =>
    printable(text)
      .split("\n")
      .map((piece) => (paint ? style[paint](piece) : piece))
      .join("\n"),
  );
  return painted
    .join("")
    .trimEnd()
    .split("\n")
    .map((line) => line && `    ${line}`);
}
