// What the manual points to exists: pages, headings, pictures, files of the source and npm scripts.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { anchorOf } from "./reference/markdown.ts";
import { fenced, filesIn, madeUp, pageOf, PAGES, PROJECT } from "./support/pages.ts";

const read = (path) => readFileSync(join(PROJECT, path), "utf8");
const exists = (path) => existsSync(join(PROJECT, path));
const SCRIPTS = JSON.parse(read("package.json")).scripts;

function linksOf({ path, prose }) {
  const text = prose.replaceAll(/`[^`]+`/g, "code");
  return Array.from(
    text.matchAll(/\]\(([^)]+)\)|(?:src|srcset|href)="([^"]+)"/g),
    ([, link, attribute]) => link ?? attribute,
  )
    .filter((link) => !/^https?:/.test(link))
    .map((link) => {
      const [file, anchor] = link.split("#");
      return { link, anchor, target: file ? join(dirname(path), file) : path };
    });
}

function resolves({ target, anchor }) {
  if (!exists(target)) return false;
  if (anchor === undefined) return true;
  return Array.from(pageOf(target).prose.matchAll(/^#+ (.*)/gm), ([, heading]) => anchorOf(heading)).includes(
    anchor,
  );
}

function brokenIn(page) {
  const code = [...page.spans, ...page.blocks.map(({ body }) => body)].join("\n");
  const paths = page.spans.filter((span) =>
    /^(src|test|scripts|bench|examples|\.ci)\/[a-z\d./-]*$/.test(span),
  );
  const scripts = Array.from(
    code.matchAll(/\bnpm (?:run (?:--silent )?([\w:-]+)|(start|test)\b)/g),
    ([, run, own]) => run ?? own,
  );
  return [
    ...linksOf(page).flatMap((link) => (resolves(link) ? [] : link.link)),
    ...paths.filter((path) => !exists(path) && !exists(`${path}.test.ts`)),
    ...scripts.filter((script) => !(script in SCRIPTS)),
  ];
}

test.each(PAGES.map((page) => [page.path, page]))("all that %s points to exists", (_, page) => {
  expect(brokenIn(page)).toEqual([]);
});

test("a missing page, heading, picture, file or script fails", () => {
  const page = madeUp(
    "[a](nowhere.md), [b](tutorial.md#nowhere), [c](tutorial.md#drift), `src/nowhere.ts`",
    '<img src="pictures/nowhere.png">',
    fenced("sh", "npm run nowhere", "npm test"),
  );
  expect(brokenIn(page)).toEqual([
    "nowhere.md",
    "tutorial.md#nowhere",
    "pictures/nowhere.png",
    "src/nowhere.ts",
    "nowhere",
  ]);
});

test("the README leads to every page, and its test command is the one that CI runs", () => {
  const readme = pageOf("README.md");
  expect(linksOf(readme).map(({ target }) => target)).toEqual(
    expect.arrayContaining(filesIn("docs", /\.md$/)),
  );
  expect(readme.blocks[0].body).toMatch(/^npm test\b/m);
  expect(read(".ci/run")).toMatch(/ npm test$/m);
});

test("the pages that the source's comments name exist", () => {
  const named = filesIn("src", /\.tsx?$/).flatMap((file) => read(file).match(/docs\/[\w-]+\.md/g) ?? []);
  expect(named).not.toEqual([]);
  expect(named.filter((page) => !exists(page))).toEqual([]);
});
