import { MAX_FILE_BYTES, NO_BYTES, type Bytes } from "../../model/bytes.ts";
import type { EditMemory } from "../../model/ledger.ts";
import type { KeySpelling, Part } from "../../model/part.ts";
import { sameValue, type Value } from "../../model/value.ts";
import { FormatError, type Edit, type Edited, type SharedFile } from "../editing.ts";
import type { Anchor } from "./anchors.ts";
import { applyEdits } from "./batches.ts";
import type { Document, Format } from "./document.ts";
import { Draft } from "./draft.ts";
import { decode, encode } from "./encoding.ts";
import { LinedDocument } from "./lined-document.ts";
import { lineNumber, usualLineEnd } from "./lines.ts";
import { anchorsOf, memoryOf, recall, type Origin } from "./memory.ts";

const BOM = "\ufeff";

/** Hides from the format what all files share: their encoding, a byte-order mark, a missing last line end. */
export class OpenFile implements SharedFile {
  readonly #format: Format;
  readonly #bytes: Bytes | undefined;
  readonly #bom: string;
  readonly #eol: string;
  readonly #isUnended: boolean;
  readonly #draft: Draft;

  constructor(format: Format, bytes: Bytes | undefined) {
    const whole = decode(bytes ?? NO_BYTES);
    if (whole.includes("\0")) {
      throw new FormatError("it is binary or UTF-16, not text", lineNumber(whole, whole.indexOf("\0")));
    }
    this.#format = format;
    this.#bytes = bytes;
    this.#bom = whole.startsWith(BOM) ? BOM : "";
    const body = whole.slice(this.#bom.length);
    this.#eol = usualLineEnd(body);
    this.#isUnended = body !== "" && !body.endsWith("\n");
    const text = this.#isUnended ? body + this.#eol : body;
    this.#draft = new Draft(text, this.#parse(text), (edited) => this.#parse(edited));
  }

  read(part: Part): Value | undefined {
    return this.#draft.document.read(part);
  }

  holds(part: Part, value: Value): boolean {
    return this.#draft.document.holds(part, value);
  }

  pathOf(key: KeySpelling): string[] {
    const [path = [], other] = typeof key === "string" ? this.#draft.document.spelled(key) : [key];
    if (other) {
      const both = `${JSON.stringify(path)} and ${JSON.stringify(other)}`;
      throw new FormatError(`${path.join(".")} could mean both ${both}: write the key as one of these lists`);
    }
    return this.#format.path?.(path) ?? path;
  }

  meaning(path: string[] = []): Value | undefined {
    if (this.#format.isOpaque && path.length === 0) return this.#bytes ?? "";
    return withinDepth(() => this.#draft.document.meaning(path));
  }

  topKeys(): string[] {
    return this.#draft.document.topKeys();
  }

  edit(edits: Edit[], memory: EditMemory | undefined): Edited {
    const start = this.#draft.copy();
    const origin = recall(start, memory);
    const isMissing = this.#bytes === undefined;
    // Giving a key back is no reason to bring back a file that someone has deleted.
    const feasible = edits.map((edit): Edit =>
      isMissing && edit.op === "restore" ? { ...edit, op: "forget" } : edit,
    );
    const draft = withinDepth(() => applyEdits(start, feasible));
    if (draft.text === start.text) return { bytes: this.#bytes, memory: memoryOf(draft, origin) };
    if (isMissing) origin.created = true;
    const text = this.#endedAsBefore(draft, origin);
    const bytes = origin.created && text === "" ? undefined : encode(this.#bom + text);
    if (bytes && bytes.length > MAX_FILE_BYTES)
      throw new FormatError("the edit would make the file too large");
    return { bytes, memory: memoryOf(draft, origin) };
  }

  /** A last line that had no line end has none whenever it is the last line. */
  #endedAsBefore(draft: Draft, origin: Origin): string {
    if (this.#isUnended) origin.unended = { anchor: endOf(this.#draft), eol: this.#eol };
    if (!origin.unended) return draft.text;
    const { anchor, eol } = origin.unended;
    const end = endOf(draft);
    const isLast = end.gap === anchor.gap && sameValue(end.after[0], anchor.after[0]);
    if (!isLast || !draft.text.endsWith(eol) || draft.graves.at(-1)?.at === draft.text.length)
      return draft.text;
    delete origin.unended;
    return draft.text.slice(0, -eol.length);
  }

  #parse(text: string): Document<Part> {
    const document = withinDepth(() => this.#format.parse(text, this.#eol));
    return new LinedDocument(document, text, this.#eol, this.#format.hasLines);
  }
}

function endOf(draft: Draft): Anchor {
  return anchorsOf(draft).anchorAt(draft.text.length);
}

function withinDepth<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof RangeError ? new FormatError("it is nested too deeply") : error;
  }
}
