import { posix } from "node:path";
import { inMebibytes, MAX_FILE_BYTES } from "#model/bytes.ts";
import { InputError } from "#model/diagnostic.ts";
import { canonicalJson } from "#model/value.ts";
import { listed } from "#model/wording.ts";
import { diagnostic, type Draft, isMapping, type Mapping, spell } from "../../documents/document.ts";
import { Allowance } from "../../documents/limits.ts";
import type { Foreign, LocalFiles } from "../../documents/foreign.ts";
import { parseDrafts } from "../../documents/parse.ts";
import { Refusal } from "../../kinds/fields.ts";
import type { Pointer } from "../../kinds/kind.ts";
import { Field, type ImportFindings } from "../field.ts";
import type { ImportRequest } from "../request.ts";
import { interpolate, parseDotenv, type Variables } from "./variables.ts";

/** The files of one Compose project, with their variables filled in. */
export class Project {
  readonly name: string;
  /** The folder of the first file. Relative paths in all the files start from it. */
  readonly folder: string;
  /** Each overrides those before it. */
  readonly documents: Field[];
  readonly files: LocalFiles;
  /** The variables whose values were asked for, and so may be in the output. */
  readonly used = new Set<string>();
  readonly #variables = new Map<string, string>();
  readonly #extended = new Map<string, Field | undefined>();
  readonly #findings: ImportFindings;
  readonly #allowance = new Allowance();
  #filledCharacters = 0;

  constructor(request: ImportRequest, findings: ImportFindings) {
    this.files = request.files;
    this.folder = request.documents[0]!.folder;
    this.#findings = findings;
    this.#readVariables(request.compose);
    const drafts = request.documents.map(({ draft }) => draft);
    this.name = this.#nameOf(request.name, drafts);
    this.#variables.set("COMPOSE_PROJECT_NAME", this.name);
    this.documents = drafts.map((draft) => this.#filledIn(draft));
  }

  /** Reads one of Compose's own settings. These are not secret, so they are not recorded in `used`. */
  setting(name: string): string | undefined {
    return this.#variables.get(name);
  }

  variable(name: string): string | undefined {
    const value = this.#variables.get(name);
    if (value !== undefined) this.used.add(name);
    return value;
  }

  /** Limits the total size, since variables that refer to each other can grow exponentially. */
  readonly filled = (value: string): void => {
    if ((this.#filledCharacters += value.length) <= MAX_FILE_BYTES) return;
    throw new InputError([
      {
        message: `the project's variables, once filled in, come to more than ${inMebibytes(MAX_FILE_BYTES)}`,
      },
    ]);
  };

  pathOf(written: string, folder: string): string {
    const expanded = written.replace(/^~(?=\/|$)/, () => this.setting("HOME") ?? "/root");
    return posix.resolve(folder, expanded);
  }

  /** What each file says of one service, network, volume, secret or config. */
  declarations(section: string, name: string): Field[] {
    return this.documents
      .map((document) => document.get(section).get(name))
      .filter(({ value }) => value !== undefined);
  }

  /** A file that `extends` names. */
  extended(path: string, by: Field): Field | undefined {
    if (this.#extended.has(path)) return this.#extended.get(path);
    const text = this.files.text(path);
    if (typeof text !== "string") return by.refuse(`names ${path}, which ${text.message}`);
    const [draft] = parseDrafts(
      { text, file: path, decrypted: false, foreign: true },
      this.#findings.errors,
      this.#allowance,
    );
    this.#extended.set(path, draft && this.#filledIn(draft));
    return this.#extended.get(path);
  }

  #readVariables({ environment, envFiles }: ImportRequest["compose"]): void {
    const own = new Map(
      Object.entries(environment).filter((pair): pair is [string, string] => pair[1] !== undefined),
    );
    for (const [name, value] of own) this.#variables.set(name, value);
    for (const file of envFiles.length > 0 ? envFiles : [posix.join(this.folder, ".env")]) {
      const text = this.files.text(file);
      if (typeof text !== "string" && text.isMissing && envFiles.length === 0) continue;
      const values =
        typeof text === "string"
          ? parseDotenv(
              text,
              this.#scope((name) => this.setting(name), { file }),
            )
          : text;
      if (!(values instanceof Map))
        this.#findings.errors.push({ message: `${file} ${values.message}`, at: { file } });
      else for (const [name, value] of values) if (!own.has(name)) this.#variables.set(name, value);
    }
  }

  #scope(get: Variables["get"], at: ReturnType<Draft["locate"]>): Variables {
    const hint = "If Compose had it, set it for this command too, or the container will not match.";
    const unset = (name: string): void =>
      void this.#findings.warnings.push(
        diagnostic(at, `the variable ${name} is not set, and counts as empty`, hint),
      );
    return { get, unset, filled: this.filled };
  }

  #nameOf(given: string | undefined, drafts: Draft[]): string {
    const declared = drafts
      .map(({ value }) => (isMapping(value) ? value.name : undefined))
      .findLast((name) => typeof name === "string");
    const filled =
      declared && interpolate(declared, { get: (name) => this.setting(name), unset: () => undefined });
    const written =
      given ||
      this.setting("COMPOSE_PROJECT_NAME") ||
      (typeof filled === "string" && filled) ||
      posix.basename(this.folder);
    const name = written
      .toLowerCase()
      .replace(/[^a-z0-9_-]/g, "")
      .replace(/^[_-]+/, "");
    if (name === "")
      this.#findings.errors.push({
        message: "the Compose project has no name",
        hint: "Give it with --name.",
      });
    return name;
  }

  #filledIn({ value, locate }: Draft): Field {
    const fill = (each: unknown, pointer: Pointer): unknown => {
      if (Array.isArray(each)) return each.map((item, index) => fill(item, [...pointer, index]));
      if (isMapping(each))
        return Object.fromEntries(
          Object.entries(each).map(([key, member]) => [key, fill(member, [...pointer, key])]),
        );
      if (typeof each !== "string" || !each.includes("$")) return each;
      const filled = interpolate(
        each,
        this.#scope((name) => this.variable(name), locate(pointer)),
      );
      if (!(filled instanceof Refusal)) return filled;
      this.#findings.errors.push(
        diagnostic(locate(pointer), `${spell(pointer)} ${filled.message}`, filled.hint),
      );
      return undefined;
    };
    return Field.of({ value: fill(value, []), locate }, this.#findings);
  }
}

const OVERRIDE = /\.override(?=\.ya?ml$)/;

const fileOf = ({ draft }: Foreign): string => draft.locate([]).file;
const isOverride = (document: Foreign): boolean => OVERRIDE.test(fileOf(document));

/** Sorts a project's files into override order, which a folder's alphabetical order does not give. */
export function inMergeOrder(documents: Foreign[], findings: ImportFindings): Foreign[] {
  const found = documents.filter(({ isFound }) => isFound).map(fileOf);
  const stems = new Set(found.map((file) => file.replace(OVERRIDE, "").replace(/\.ya?ml$/, "")));
  if (stems.size > 1)
    throw new InputError([
      {
        message: `there are several Compose files, which may not be one project: ${listed([...new Set(found)])}`,
        hint: "Import each project by itself, and name its files in the order that Compose is given them.",
      },
    ]);
  const ordered =
    found.length === documents.length
      ? documents.toSorted((a, b) => Number(isOverride(a)) - Number(isOverride(b)))
      : documents;
  const [first, ...later] = ordered as [Foreign, ...Foreign[]];
  for (const document of later) {
    const [file, field] = [fileOf(document), Field.of(document.draft, findings)];
    if (document.folder !== first.folder)
      field.warn(
        `${file} is merged into ${fileOf(first)}, and its relative paths start from ${first.folder}`,
        "If it is another project, import it by itself.",
      );
    else if (isOverride(first) && !isOverride(document))
      field.warn(
        `${file} overrides ${posix.basename(fileOf(first))}, since it is given later`,
        "Give it first.",
      );
  }
  return ordered;
}

const MAX_EXTENDS = 32;

/** These lists are replaced by a later layer instead of merged. */
const REPLACED = ["command", "entrypoint", "test"];

/** One declaration of a service. Several files, and `extends`, give a service more than one. */
export interface Layer {
  service: Field;
  /** Where its relative paths start. */
  folder: string;
}

/** Each overrides those before it. */
export function layersOf(project: Project, name: string): Layer[] {
  return project.documents.flatMap((document) => {
    const service = document.get("services").get(name);
    return service.value === undefined
      ? []
      : withBases({ service, folder: project.folder }, document, project, 0);
  });
}

function withBases(layer: Layer, document: Field, project: Project, depth: number): Layer[] {
  const field = layer.service.get("extends");
  if (!field.isGiven) return [layer];
  if (depth === MAX_EXTENDS) return field.refuse("goes round in a circle") ?? [layer];
  const name = (isMapping(field.value) ? field.get("service") : field).required();
  const file = field.get("file").text();
  if (isMapping(field.value)) field.finish();
  const path = file === undefined ? undefined : project.pathOf(file, layer.folder);
  const holder = path === undefined ? document : project.extended(path, field.get("file"));
  if (name === undefined || holder === undefined) return [layer];
  const service = holder.get("services").get(name);
  if (!service.isGiven) return field.refuse("names a service that is not there") ?? [layer];
  const folder = path === undefined ? layer.folder : posix.dirname(path);
  return [...withBases({ service, folder }, holder, project, depth + 1), layer];
}

/** The field from the last layer that sets it. */
export function lastOf(layers: Layer[], ...path: string[]): Field {
  const fields = layers.map(({ service }) => path.reduce((field, step) => field.get(step), service));
  return fields.findLast(({ isGiven }) => isGiven) ?? fields.at(-1)!;
}

/** Compose's merge: mappings key by key, mounts by their target, and other lists by adding to them. */
export function overlaid(base: Mapping, over: Mapping): Mapping {
  const merged = { ...base };
  for (const [key, value] of Object.entries(over)) {
    const before = merged[key];
    if (isMapping(before) && isMapping(value)) merged[key] = overlaid(before, value);
    else if (Array.isArray(before) && Array.isArray(value) && !REPLACED.includes(key)) {
      const identity = key === "volumes" || key === "devices" ? targetOf : canonicalJson;
      merged[key] = [...new Map([...before, ...value].map((item) => [identity(item), item])).values()];
    } else if (value !== undefined) merged[key] = value;
  }
  return merged;
}

function targetOf(mount: unknown): string {
  const [first, second = first] = isMapping(mount) ? [mount.source, mount.target] : String(mount).split(":");
  return String(second).replace(/(?<=.)\/$/, "");
}
