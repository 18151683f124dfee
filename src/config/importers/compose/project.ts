import { posix } from "node:path";
import { Allowance } from "../../documents/allowance.ts";
import { diagnostic, type Draft } from "../../documents/document.ts";
import type { LocalFiles } from "../../documents/foreign.ts";
import { parseDrafts } from "../../documents/parse.ts";
import { isMapping, spell } from "../../documents/pointer.ts";
import { Refusal } from "../../kinds/fields.ts";
import type { Pointer } from "../../kinds/kind.ts";
import { inMebibytes, MAX_FILE_BYTES } from "../../../model/bytes.ts";
import { InputError } from "../../../model/diagnostic.ts";
import { Field, type Findings } from "../field.ts";
import type { ImportRequest } from "../request.ts";
import { parseDotenv } from "./dotenv.ts";
import { interpolate, type Variables } from "./interpolate.ts";

/** The files of one Compose project, with their variables filled in. */
export class Project {
  readonly name: string;
  /** That of the first file. The paths in all of them start from it. */
  readonly folder: string;
  /** Each overrides those before it. */
  readonly documents: Field[];
  readonly files: LocalFiles;
  /** The variables whose values were asked for, and so may be in the output. */
  readonly used = new Set<string>();
  readonly #variables = new Map<string, string>();
  readonly #extended = new Map<string, Field | undefined>();
  readonly #findings: Findings;
  readonly #allowance = new Allowance();
  #filledCharacters = 0;

  constructor(request: ImportRequest, findings: Findings) {
    this.files = request.files;
    this.folder = request.documents[0]!.folder;
    this.#findings = findings;
    this.#readVariables(request.compose);
    const drafts = request.documents.map(({ draft }) => draft);
    this.name = this.#nameOf(request.name, drafts);
    this.#variables.set("COMPOSE_PROJECT_NAME", this.name);
    this.documents = drafts.map((draft) => this.#filledIn(draft));
  }

  /** For Compose's own settings, which are no secret. */
  setting(name: string): string | undefined {
    return this.#variables.get(name);
  }

  variable(name: string): string | undefined {
    const value = this.#variables.get(name);
    if (value !== undefined) this.used.add(name);
    return value;
  }

  /** Variables that hold each other can make much of little. */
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
