// docs/field-reference.md, from the schemas that check documents.
import { describedModuleSpec } from "../../../src/config/documents/described.ts";
import { documentKinds } from "../../../src/config/documents/json-schema.ts";
import {
  anyText,
  argv,
  duration,
  entry,
  flag,
  managedPath,
  timeout,
  word,
} from "../../../src/config/kinds/fields.ts";
import { permissionFields } from "../../../src/config/kinds/permissions.ts";
import { keySpelling } from "../../../src/config/kinds/reads.ts";
import { anchorOf, code, NOTICE, page, seeAlso, table } from "./markdown.ts";

/** The types that docs/documents.md explains. */
const NAMED_TYPES = new Map<unknown, string>([
  [anyText(), "text"],
  [word(), "text"],
  [argv(), "command"],
  [duration(), "duration"],
  [timeout(), "duration"],
  [flag(), "flag"],
  [keySpelling(), "key"],
  [managedPath(), "path"],
  [permissionFields().mode.unwrap(), "mode"],
]);
const PLAIN_TYPES = { string: "text", number: "number", boolean: "flag", object: "map", record: "map" };

/** The page that tells how each list or kind behaves. */
const GUIDES = {
  secrets: "secrets.md#passwords",
  certificates: "secrets.md#certificates",
  packages: "system.md#packages",
  groups: "system.md#users-and-groups",
  users: "system.md#users-and-groups",
  files: "ownership.md#how-a-file-is-written",
  edits: "formats.md",
  registries: "containers.md#registries",
  commands: "system.md#commands",
  services: "disruption.md",
  containers: "containers.md",
  use: "recipes.md",
  Recipe: "recipes.md",
  Machine: "machines.md",
  Pool: "fleets.md",
  Program: "programs.md",
  Certificate: "workloads.md#certificates",
};

/** The forms in which a value may be written, with zod's wrappers taken off. A named type is just its name. */
function formsOf(schema) {
  for (let each = schema; each; each = each._zod.parent)
    if (NAMED_TYPES.has(each)) return [NAMED_TYPES.get(each)];
  const { def } = schema;
  if (def.type === "pipe") return formsOf(def.in.def.type === "transform" ? def.out : def.in);
  if (def.type === "union") return def.options.flatMap(formsOf);
  return def.innerType ? formsOf(def.innerType) : [def];
}

function typeOf(schema) {
  const names = formsOf(schema).flatMap((form) => {
    if (typeof form === "string") return form;
    if (form.type === "enum") return Object.values(form.entries).map(code);
    if (form.type === "literal") return code(form.values[0]);
    return form.type === "array" ? "list" : (PLAIN_TYPES[form.type] ?? "any");
  });
  return [...new Set(names)].join(", ");
}

/** The fields inside a value, and how their names are joined to its own. */
function insideOf(schema, joint = "") {
  for (const form of formsOf(schema)) {
    if (form.type === "object") return { joint: `${joint}.`, shape: form.shape };
    const inside =
      (form.type === "array" && insideOf(form.element, `${joint}[]`)) ||
      (form.type === "record" && insideOf(form.valueType, `${joint}.NAME`));
    if (inside) return inside;
  }
  return undefined;
}

function rowOf(name, field, more = "") {
  const required = field._zod.optin ? "" : "Required.";
  if (!field.description) throw new Error(`The field ${name} needs a description in its schema.`);
  return [code(name), typeOf(field), [required, field.description, more].filter(Boolean).join(" ")];
}

/** Fields that were listed once, such as those of `health`, are then only referred to. */
function rowsOf(shape, section, listed, prefix = "") {
  return Object.entries(shape).flatMap(([key, field]) => {
    const name = prefix + key;
    const inside = insideOf(field);
    if (!inside) return [rowOf(name, field)];
    const signature = Object.keys(inside.shape).join();
    const earlier = listed.get(signature);
    if (earlier) return [rowOf(name, field, `Its fields are those of ${earlier}.`)];
    listed.set(signature, `${code(name)} in [${section}](#${anchorOf(section)})`);
    return [rowOf(name, field), ...rowsOf(inside.shape, section, listed, name + inside.joint)];
  });
}

const fieldTable = (rows) => table(["Field", "Type", "Meaning"], rows);
const introduction = (name, description) =>
  GUIDES[name] ? `${description} ${seeAlso(GUIDES[name])}` : description;
const without = (shape, names) =>
  Object.fromEntries(Object.entries(shape).filter(([name]) => !names.includes(name)));

function moduleSections(listed) {
  const { shape } = insideOf(describedModuleSpec());
  const common = entry({}).shape;
  // Each list is described inside its `optional()`.
  const fields = Object.entries(shape).map(([name, field]) => [
    name,
    field.description ? field : field.describe(field.unwrap().description),
  ]);
  const lists = fields.filter(([, field]) => insideOf(field));
  return [
    fieldTable(fields.filter(([, field]) => !insideOf(field)).map(([name, field]) => rowOf(name, field))),
    `The rest of ${code("spec")} is lists of entries: ${lists.map(([name]) => `[${code(name)}](#${anchorOf(name)})`).join(", ")}. Every entry also takes these fields:`,
    fieldTable(rowsOf(common, "Module", listed)),
    lists.map(([name, field]) => [
      `### ${name}`,
      introduction(name, field.description),
      fieldTable(
        rowsOf(without(insideOf(field).shape, name === "use" ? [] : Object.keys(common)), name, listed),
      ),
    ]),
  ];
}

function kindSection([kind, [description, { apiVersion, spec, ...rest }]], listed) {
  const lists = kind === "Recipe" ? Object.keys(insideOf(describedModuleSpec()).shape) : [];
  const shape = spec ? without(insideOf(spec).shape, lists) : without(rest, ["immutable", "type"]);
  return [
    `## ${kind}`,
    introduction(kind, description),
    `It has ${code(`apiVersion: ${apiVersion.value}`)}, and these fields ${spec ? "in `spec`" : "beside `metadata`"}:`,
    kind === "Module" ? moduleSections(listed) : fieldTable(rowsOf(shape, kind, listed)),
    lists.length > 0 && "It also has [a module's lists](#module), in which every entry is a template.",
  ];
}

export function fieldReference() {
  const kinds = Object.entries(documentKinds());
  const listed = new Map();
  return page(
    NOTICE,
    "# Field reference",
    `Every field of every kind of document: ${kinds.map(([kind]) => `[${kind}](#${anchorOf(kind)})`).join(", ")}.
A field is optional unless it says otherwise. [Documents](documents.md#types) explains the types, and ${code("metadata")}.`,
    kinds.map((kind) => kindSection(kind, listed)),
  );
}
