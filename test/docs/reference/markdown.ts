import { readFileSync } from "node:fs";

export const NOTICE = "<!-- Written by `npm run docs` from the source. Do not edit it here. -->";

export const code = (text) => `\`${text}\``;

/** Outside code, Markdown would take these for markup. A bar ends a cell even inside code. */
function cell(text) {
  return text
    .replaceAll(/`[^`]*`|[*<]/g, (found) => (found.length === 1 ? `\\${found}` : found))
    .replaceAll("|", "\\|");
}

export function table(headings, rows) {
  const line = (cells) => `| ${cells.map(cell).join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...rows.map(line)].join("\n");
}

export function page(...paragraphs) {
  return `${paragraphs.flat(Infinity).filter(Boolean).join("\n\n")}\n`;
}

/** As GitHub makes it from a heading. */
export function anchorOf(heading) {
  return heading
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}

/** A link that is named after the page that it leads to. */
export function seeAlso(link) {
  const text = readFileSync(new URL(`../../../docs/${link.split("#")[0]}`, import.meta.url), "utf8");
  return `See [${/^# (.*)/m.exec(text)[1]}](${link}).`;
}
