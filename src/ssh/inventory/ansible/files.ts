// Finds and reads the files of inventories and of their variables.
import * as fs from "node:fs";
import { extname, join } from "node:path";
import { findInputs, InputOpener, MAX_NAMES_SEEN, realPathOf } from "#config/load/inputs.ts";
import { decodeText, FileReader } from "#config/load/read-file.ts";
import { Unreadable, unreadableFile } from "#config/load/unreadable.ts";
import { inMebibytes, MIB } from "#model/bytes.ts";
import { InputError } from "#model/diagnostic.ts";
import { asSecrets } from "./graph.ts";
import { mistake, type Table } from "./values.ts";
import { VAULT_MARK, type Vault } from "./vault.ts";
import { parseYaml } from "./yaml.ts";

const MAX_BYTES = 64 * MIB;
const VARS_ENDINGS = ["", ".yml", ".yaml", ".json"];
const NO_INVENTORY =
  /^\.|^(host_vars|group_vars|vars_plugins)$|(\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry)|~)$/;

export const isFolder = (path: string): boolean => fs.existsSync(path) && fs.statSync(path).isDirectory();

function failed(file: string, error: unknown): InputError {
  return error instanceof InputError ? error : new InputError([unreadableFile(file, error)]);
}

export class InventoryFiles {
  readonly #reader = new FileReader();
  readonly #opener = new InputOpener();
  readonly #vault: Vault;
  readonly #vars = new Map<string, Table[]>();
  readonly #listings = new Map<string, Set<string>>();
  #seen = 0;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  /** The path may be a pipe or `-`, which can be read only once. */
  async given(path: string): Promise<{ file: string; bytes: Buffer; isRegular: boolean }> {
    const input = findInputs([path])[0]!;
    const isRegular = input.type === "given";
    try {
      const bytes = isRegular ? this.#reader.regular(path, MAX_BYTES) : await this.#reader.documents(input);
      if (bytes.length > MAX_BYTES) throw new Unreadable(`is larger than ${inMebibytes(MAX_BYTES)}`);
      if (!isRegular && bytes.toString().trim() === "")
        throw new Unreadable("is empty", "Check the command that feeds it.");
      return { file: input.file, bytes, isRegular };
    } catch (error) {
      throw failed(input.file, error);
    }
  }

  /** Decrypts a file of the vault, and has the passwords ready for the encrypted values in any other. */
  async textOf(file: string, bytes: Buffer): Promise<{ text: string; isSecret: boolean }> {
    try {
      const written = decodeText(bytes);
      if (written.includes(VAULT_MARK)) await this.#vault.readPasswords();
      const isSecret = written.trimStart().startsWith(VAULT_MARK);
      const text = isSecret ? this.#vault.decrypt(written) : written;
      if (text instanceof Unreadable) throw text;
      return { text: text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n"), isSecret };
    } catch (error) {
      throw failed(file, error);
    }
  }

  /** Ansible before 2.19 passes over `.ini` in a folder, so those count only where there is nothing else. */
  inventoriesIn(folder: string): string[] {
    const files = this.#walk(folder, (name) => !NO_INVENTORY.test(name));
    const others = files.filter((file) => !file.endsWith(".ini"));
    return others.length > 0 ? others : files;
  }

  /** The variables of one group or host in a `group_vars` or `host_vars`, from the weakest file to the strongest. */
  async varsOf(folder: string, name: string): Promise<Table[]> {
    if (!this.#listings.has(folder))
      this.#listings.set(folder, new Set(isFolder(folder) ? this.#list(folder) : []));
    // Looking in the listing keeps a name such as `../x` inside the folder, and its case exact on macOS.
    const found = VARS_ENDINGS.map((ending) => name + ending).find((each) =>
      this.#listings.get(folder)!.has(each),
    );
    if (found === undefined) return [];
    const path = join(folder, found);
    if (!this.#vars.has(path)) {
      const isRead = (child: string, isInner: boolean): boolean =>
        !/^\.|~$/.test(child) && (isInner ? extname(child) === "" : VARS_ENDINGS.includes(extname(child)));
      const tables: Table[] = [];
      for (const file of isFolder(path) ? this.#walk(path, isRead) : [path])
        tables.push(await this.#varsIn(file));
      this.#vars.set(path, tables);
    }
    return this.#vars.get(path)!;
  }

  /** Only for a regular file, since a pipe that was found in a folder could block for ever. */
  found(file: string): Buffer {
    try {
      return this.#reader.regular(file, MAX_BYTES);
    } catch (error) {
      throw failed(file, error);
    }
  }

  async #varsIn(file: string): Promise<Table> {
    const { text, isSecret } = await this.textOf(file, this.found(file));
    const vars = parseYaml(text, file, this.#vault) ?? new Map();
    if (vars instanceof Map) return isSecret ? asSecrets(vars) : vars;
    throw mistake(
      { file },
      "a file of variables must be a YAML mapping",
      "Write NAME: VALUE, and not NAME=VALUE.",
    );
  }

  #list(folder: string): string[] {
    try {
      const names = this.#opener.list(folder).map(({ name }) => name);
      if ((this.#seen += names.length) <= MAX_NAMES_SEEN) return names;
      throw new Unreadable(
        `takes the inventory past ${MAX_NAMES_SEEN} files`,
        "Name a folder that holds only inventories.",
      );
    } catch (error) {
      throw failed(folder, error);
    }
  }

  #walk(
    folder: string,
    isRead: (name: string, isFolder: boolean) => boolean,
    above: string[] = [],
  ): string[] {
    const real = realPathOf(folder);
    if (above.includes(real)) return [];
    return this.#list(folder).flatMap((name) => {
      const path = join(folder, name);
      if (!isRead(name, isFolder(path))) return [];
      return isFolder(path) ? this.#walk(path, isRead, [...above, real]) : [path];
    });
  }
}
