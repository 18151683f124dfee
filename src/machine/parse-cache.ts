// Parsing is the slowest part of loading a large file, and the machine already keeps its result as JSON. So this cache
// holds only which kept documents a text parses to. That depends on nothing but the text and the program: checking and
// rendering, which read sources, secrets, the machine and the clock, are done on every run.
import { Allowance } from "#config/documents/limits.ts";
import { idOf, type Document, type Draft, type ModuleDocument } from "#config/documents/document.ts";
import { layoutOf } from "#config/documents/locate.ts";
import { parseDrafts, type Parser } from "#config/documents/parse.ts";
import type { Pointer } from "#config/kinds/kind.ts";
import { bytesOfText } from "#model/bytes.ts";
import { InputError } from "#model/diagnostic.ts";
import { checksumOf } from "#model/fingerprint.ts";
import { builtFile } from "#model/library.ts";
import { once } from "#model/once.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";
import type { Files } from "./host/files.ts";
import type { Documents } from "./kept.ts";
import { readKeptDocument } from "./store/documents.ts";
import { readSealed, seal } from "./store/envelope.ts";
import { StoreError, writePrivate } from "./store/private-files.ts";

const CACHE_FILE = `${STATE_FOLDER}/parse-cache.json`;

/** A shorter text is parsed as quickly as its documents are read back. */
const MIN_CHARACTERS = 64 * 1024;

const programDigest = once(() => checksumOf(bytesOfText(builtFile("main.cjs"))));

interface Entry {
  digest: string;
  /** What the text counts against the limits of a run. */
  values: number;
  characters: number;
  documents: { id: string; fingerprint: string; pointer?: Pointer }[];
}

export class ParseCache implements Parser {
  readonly #files: () => Files;
  readonly #stored = once(() => unlessUnusable(() => readSealed(this.#files(), CACHE_FILE) as Entry[]) ?? []);
  readonly #parsed: [Omit<Entry, "documents">, Draft[]][] = [];
  readonly #modules = new Map<Draft, ModuleDocument>();

  constructor(files: () => Files) {
    this.#files = once(files);
  }

  parse(...[source, errors, allowance]: Parameters<Parser["parse"]>): Draft[] {
    if (source.decrypted || source.text.length < MIN_CHARACTERS)
      return parseDrafts(source, errors, allowance);
    const digest = `${programDigest()} ${checksumOf(bytesOfText(source.text))}`;
    const entry = this.#stored().find((each) => each.digest === digest);
    const { values, characters } = allowance;
    const fits = entry && !new Allowance(values + entry.values, characters + entry.characters).excess;
    const kept = fits && unlessUnusable(() => this.#keptDrafts(entry, source));
    if (kept) {
      allowance.values += entry.values;
      allowance.characters += entry.characters;
    }
    const drafts = kept || parseDrafts(source, errors, allowance);
    const size = { values: allowance.values - values, characters: allowance.characters - characters };
    this.#parsed.push([{ digest, ...size }, drafts]);
    return drafts;
  }

  /** The kept form has no warnings of typing, and a digest of a text with a secret in it would let one test guesses. */
  checked(draft: Draft, document: Document): void {
    if (document.kind === "Module" && !document.warnings && !document.confidential)
      this.#modules.set(draft, document);
  }

  /** Records each text of this run whose documents are all about to be kept. The caller holds the lock. */
  async save(toKeep: Documents): Promise<void> {
    const entries = this.#parsed.flatMap(([entry, drafts]): Entry[] => {
      const documents = drafts.flatMap((draft) => {
        const module = this.#modules.get(draft);
        const kept = module && toKeep.get(idOf(module));
        // Linking copies a module, and adds the recipes. Those are ignored when it is read as a draft.
        if (
          kept?.document.kind !== "Module" ||
          kept.document.spec !== module?.spec ||
          kept.document.confidential
        )
          return [];
        return { id: idOf(module), fingerprint: kept.fingerprint, pointer: draft.pointer };
      });
      return drafts.length > 0 && documents.length === drafts.length ? [{ ...entry, documents }] : [];
    });
    if (entries.length === 0 || sameValue(entries, this.#stored())) return;
    await writePrivate(this.#files(), new Map([[CACHE_FILE, seal(JSON.stringify(entries))]])).catch(ignore);
  }

  #keptDrafts({ documents }: Entry, { text, file }: { text: string; file: string }): Draft[] {
    const { locate } = layoutOf(text, file);
    return documents.map(({ id, fingerprint, pointer = [] }) => ({
      value: JSON.parse(readKeptDocument(this.#files(), id, fingerprint)),
      decrypted: false,
      pointer,
      locate: (steps, line) => locate([...pointer, ...steps], line),
    }));
  }
}

function unlessUnusable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    return ignore(error);
  }
}

/** A bad root or state folder only means that the text is parsed. Whatever needs them reports it. */
function ignore(error: unknown): undefined {
  if (error instanceof StoreError || error instanceof InputError) return undefined;
  throw error;
}
