// Every YAML document that the manual or an example shows is given to the real program.
import { join } from "node:path";
import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { fenced, filesIn, madeUp, PAGES, PROJECT } from "./support/pages.ts";

/** An example may leave a Secret or a ConfigMap for the reader to supply, and its Machines are not this computer. */
const LEFT_TO_THE_READER =
  /with only these documents, .* which is missing: there is no |none of the \d+ Machines is named/;

async function complaintsOf(path, input = "") {
  const { json } = await lightfoot(["validate", "--json", "-f", path], { input });
  const warnings = json.warnings?.filter((warning) => !LEFT_TO_THE_READER.test(warning));
  return warnings ?? json.errors.map(({ message }) => message);
}

/** Examples that are not Lightfoot's documents, and what reads them. promtool checks the alert rules, in the lab. */
const OTHER_READERS = {
  "examples/compose-takeover/compose.yaml": ["import"],
  "examples/workloads/shop.yaml": ["impact", "--from"],
  "examples/prometheus/alerts.yaml": undefined,
};

/** A block with no `apiVersion` is part of a module's `spec`. */
function asDocuments(body) {
  if (/^apiVersion:/m.test(body)) return body;
  return `apiVersion: lightfoot.dev/v1\nkind: Module\nmetadata: {name: shown}\nspec:\n${body.replaceAll(/^(?=.)/gm, "  ")}`;
}

async function complaintsAbout({ blocks }) {
  const shown = blocks.filter(({ language }) => language === "yaml");
  return (await Promise.all(shown.map(({ body }) => complaintsOf("-", asDocuments(body))))).flat();
}

const WITH_YAML = PAGES.filter(({ blocks }) => blocks.some(({ language }) => language === "yaml"));

test.each(WITH_YAML.map((page) => [page.path, page]))(
  "the YAML in %s is valid, with no warning",
  async (_, page) => {
    expect(await complaintsAbout(page)).toEqual([]);
  },
);

test.each(filesIn("examples", /\.ya?ml$/).filter((file) => !(file in OTHER_READERS)))(
  "%s is valid, with no warning",
  async (file) => expect(await complaintsOf(join(PROJECT, file))).toEqual([]),
);

test.each(Object.entries(OTHER_READERS).filter(([, command]) => command))(
  "%s is read by %j",
  async (file, command) => {
    expect(await lightfoot([...command, join(PROJECT, file)])).toMatchObject({ code: 0, stderr: "" });
  },
);

test("a mistake in a document or a fragment fails, and so does a warning", async () => {
  const page = madeUp(
    fenced("yaml", "apiVersion: lightfoot.dev/v1", "kind: Modul"),
    fenced("yaml", "files: [{ path: /a, content: b, mood: c }]"),
    fenced("yaml", "files: [{ path: /etc/hosts, content: b }]"),
  );
  expect(await complaintsAbout(page)).toEqual(
    [/Modul/, /mood/, /hosts/].map((text) => expect.stringMatching(text)),
  );
});
