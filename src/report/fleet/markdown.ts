import { fenced, fitted, HEADLINES } from "../markdown.ts";
import { styleOf, type Look } from "../style.ts";
import { levelOfFleet, type FleetResult } from "./result.ts";
import { fleetText } from "./text.ts";

/** GitHub takes comments of up to 65,536 characters. */
const ROOM = { summary: 10_000, plans: 50_000 };

/** A fleet's plan for a pull request's comment. It is all in code blocks, so that no machine's text can act as markup. */
export function fleetMarkdown(result: FleetResult, { verbose }: Pick<Look, "verbose">): string {
  const paragraphs = fleetText(result, "plan", [], { style: styleOf({ isColoured: false }), verbose })
    .trimEnd()
    .split("\n\n");
  const block = (text: string, room: number): string =>
    fenced("text", fitted(text.split("\n"), verbose ? Infinity : room, "line").join("\n"));
  const summary = block(paragraphs.pop()!, ROOM.summary);
  return `${[
    `### Lightfoot plan: ${HEADLINES[levelOfFleet(result.machines)]}`,
    summary,
    ...(result.approval ? [`To approve these plans once: \`--approve ${result.approval}\``] : []),
    `<details><summary>Each machine</summary>\n\n${block(paragraphs.join("\n\n"), ROOM.plans)}\n\n</details>`,
  ].join("\n\n")}\n`;
}
