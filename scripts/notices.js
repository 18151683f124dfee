import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of each package that one of the bundled files comes from. */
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
  return `Lightfoot includes these packages.\n\n${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
