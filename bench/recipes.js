// A thousand uses of a five-entry recipe, beside the same entries written out.
import * as fs from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { inScratch, lightfoot, median, ROUNDS } from "./measure.js";

const USES = 1000;

const document = (kind, name, spec) => ({ apiVersion: "lightfoot.dev/v1", kind, metadata: { name }, spec });

const entriesOf = ({ name, port }) => ({
  directories: [{ path: `/srv/${name}`, mode: "0755" }],
  files: [
    { path: `/etc/sites/${name}.conf`, content: `server {\n  server_name ${name};\n  listen ${port};\n}\n` },
    { path: `/srv/${name}/index.html`, content: `<h1>${name}</h1>\n` },
    { path: `/etc/sites/${name}.env`, content: `PORT=${port}\n`, mode: "0640" },
  ],
  links: [{ path: `/etc/enabled/${name}`, target: `../sites/${name}.conf` }],
});

const sites = Array.from({ length: USES }, (_, index) => ({
  name: `site-${index}.example`,
  port: 10_000 + index,
}));
const recipe = document("Recipe", "site", {
  parameters: { name: { type: "string" }, port: { type: "integer", default: 80 } },
  ...entriesOf({ name: "{{ params.name }}", port: "{{ params.port }}" }),
});
const all = sites.map(entriesOf);
const loop = {
  recipe: "site",
  forEach: "machine.vars.sites",
  with: { name: "{{ item.name }}", port: "{{ item.port }}" },
};

const FORMS = {
  "written out": [
    document(
      "Module",
      "sites",
      Object.fromEntries(Object.keys(all[0]).map((kind) => [kind, all.flatMap((each) => each[kind])])),
    ),
  ],
  "1,000 uses": [
    recipe,
    document("Module", "sites", { use: sites.map((site) => ({ recipe: "site", with: site })) }),
  ],
  "one use in a loop": [
    recipe,
    document("Module", "sites", { use: [loop] }),
    document("Machine", "this", { vars: { sites } }),
  ],
};

/** The processor's seconds for each command. The form that is written out has the parse cache for its no-op. */
function round(documents) {
  return inScratch((folder) => {
    const [file, root] = [join(folder, "site.yaml"), join(folder, "root")];
    fs.mkdirSync(root);
    fs.writeFileSync(file, documents.map((each) => dump(each)).join("---\n"));
    const seconds = (...args) => lightfoot(...args, "--root", root).processor;
    const times = {
      validate: seconds("validate", "-f", file),
      "first apply": seconds("apply", "-f", file),
      "no-op": seconds("apply", "-f", file),
      status: seconds("status"),
    };
    for (const { path, content } of all.flatMap(({ files }) => files))
      if (fs.readFileSync(join(root, path), "utf8") !== content) throw new Error(`${path} is wrong`);
    return times;
  });
}

export function run() {
  // The forms take turns, so that a change in the machine's load falls on all alike.
  const rounds = Array.from({ length: ROUNDS }, () => Object.values(FORMS).map(round));
  const rows = Object.keys(FORMS).map((form, index) => {
    const cells = Object.keys(rounds[0][0]).map((command) => {
      const [own, plain] = [index, 0].map((at) => median(rounds.map((each) => each[at][command])));
      return [`${command}, processor s`, `${own.toFixed(2)} (${(own / plain).toFixed(2)}x)`];
    });
    return [form, Object.fromEntries(cells)];
  });
  console.table(Object.fromEntries(rows));
}
