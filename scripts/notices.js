import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const BETWEEN_NOTICES = `\n\n${"-".repeat(80)}\n\n`;

/** Our licence, and that of each package that one of the bundled files comes from. */
export function noticesFor(project, inputs) {
  const folders = new Set(
    inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []),
  );
  const notices = [...folders]
    .toSorted((a, b) => a.localeCompare(b))
    .map((folder) => {
      const read = (file) => readFileSync(join(project, folder, file), "utf8").trim();
      const { name, version, license } = JSON.parse(read("package.json"));
      const texts = readdirSync(join(project, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
      return [`${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
    });
  const own = readFileSync(join(project, "LICENSE"), "utf8").trim();
  return `${[`Lightfoot\n\n${own}\n\nIt includes the software below.`, ...notices].join(BETWEEN_NOTICES)}\n`;
}
