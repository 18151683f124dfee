import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { loadDocuments } from "../../src/config/load/index.ts";
import { InputError } from "../../src/model/diagnostic.ts";
import { buildRevision } from "../../src/config/render/index.ts";

/** A scratch folder with these files, removed when the test ends. */
export function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-documents-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

function head(apiVersion, kind, name) {
  return `---\napiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: ${name}}\n`;
}

/** The spec's first line is line 6 of the document. */
export const module = (name, spec) =>
  `${head("lightfoot.dev/v1", "Module", name)}spec:\n${spec.replace(/^/gm, "  ")}\n`;
export const machine = (name, spec) => `${head("lightfoot.dev/v1", "Machine", name)}spec: ${spec}\n`;
export const secret = (name, values, field = "stringData") =>
  `${head("v1", "Secret", name)}${field}: ${values}\n`;
export const configMap = (name, values) => `${head("v1", "ConfigMap", name)}data: ${values}\n`;

export function load(text, name = "site.yaml") {
  return loadDocuments([join(folderWith({ [name]: text }), name)], { identities: [] });
}

export const loadFolder = (files) => loadDocuments([folderWith(files)], { identities: [] });

export const revisionOf = (documents, generated = new Map()) =>
  buildRevision(documents, { hostname: "edge-7", generated });

export const render = async (...texts) => revisionOf(await load(texts.join("")));

/** `file:line: message [hint]`, without the scratch folder. */
export function shown({ at, message, hint }) {
  const place = at ? `${at.file}${at.line ? `:${at.line}` : ""}: ` : "";
  return `${place}${message}${hint ? ` [${hint}]` : ""}`.replace(/[^\s(]*lightfoot-documents-\w+\//g, "");
}

/** None if the work succeeds. */
export async function errorsOf(work) {
  try {
    await work;
    return [];
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.diagnostics.map(shown);
  }
}

export const errorsIn = (...texts) => errorsOf(render(...texts));

/** The claims of one module, without their origins. */
export async function claimsOf(spec, ...others) {
  const { modules } = await render(module("m", spec), ...others);
  return modules[0].claims.map(({ origin: _origin, ...claim }) => claim);
}
