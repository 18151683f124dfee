// The manual's pages, and the parts of them that the tests look at.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const PROJECT = join(import.meta.dirname, "../../..");

const FENCED = /^( *)```(\w*)\n([^]*?)^\1```$/gm;

export function filesIn(folder, pattern): string[] {
  const names = readdirSync(join(PROJECT, folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => pattern.test(name)).map((name) => `${folder}/${name}`);
}

export function pageOf(path, text = readFileSync(join(PROJECT, path), "utf8")) {
  const blocks = Array.from(text.matchAll(FENCED), ([, indent, language, body]) => ({
    language,
    body: body.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
  }));
  const prose = text.replaceAll(FENCED, "");
  const spans = Array.from(prose.matchAll(/`([^`]+)`/g), ([, span]) =>
    span.replaceAll("\n", " ").replaceAll("\\|", "|"),
  );
  return { path, blocks, prose, spans };
}

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...filesIn("docs", /\.md$/),
  ...filesIn("examples", /\.md$/),
].map((path) => pageOf(path));

/** A page that exists only to show that a check can fail. */
export const madeUp = (...lines) => pageOf("docs/made-up.md", lines.join("\n"));

export const fenced = (language, ...lines) => [`\`\`\`${language}`, ...lines, "```"].join("\n");
