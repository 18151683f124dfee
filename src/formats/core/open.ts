import { NO_BYTES, type Bytes } from "#model/bytes.ts";
import type { EditMemory } from "#model/ledger.ts";
import type { Syntax, KeySpelling, Part } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { applyEdits } from "./apply.ts";
import { firstIndex } from "./collections.ts";
import type { Edit, Edited, Format, Setting, SharedFile } from "./document.ts";
import { FormatError, unlessRefused } from "./document.ts";
import { FileDraft, type Parser } from "./draft.ts";
import { decode, encode } from "./encoding.ts";
import { excessOf, refuseUneditable } from "./limits.ts";
import { LinedDocument } from "./lined-document.ts";
import { lineNumber, usualLineEnd } from "./lines.ts";
import { loadMemory, memoryOf, readMemory, withSameAnchors } from "./memory.ts";
import { tidy } from "./tidying.ts";
import { endMark, isEndMark } from "./tombstones.ts";

const BOM = "\ufeff";

/** Handles what all formats share: the encoding, a byte-order mark and a missing last line end. */
export class OpenFile implements SharedFile {
  readonly #formats: Record<Syntax, Format>;
  readonly #format: Format;
  readonly #bytes: Bytes | undefined;
  readonly #bom: string;
  readonly #eol: string;
  readonly #isUnended: boolean;
  readonly #draft: FileDraft;

  constructor(formats: Record<Syntax, Format>, name: Syntax, bytes: Bytes | undefined) {
    refuseUneditable(bytes ?? NO_BYTES, formats[name].limit);
    const whole = decode(bytes ?? NO_BYTES);
    this.#formats = formats;
    this.#format = formats[name];
    this.#bytes = bytes;
    this.#bom = whole.startsWith(BOM) ? BOM : "";
    const body = whole.slice(this.#bom.length);
    if (this.#format.hasLines && !this.#format.isOpaque && !body.includes("\n") && /\r./.test(body)) {
      throw new FormatError("its lines end in a carriage return alone: save it with LF line ends", 1);
    }
    this.#eol = usualLineEnd(body);
    this.#isUnended = body !== "" && !body.endsWith("\n");
    this.#draft = new FileDraft(this.#isUnended ? body + this.#eol : body, this.#syntax(name));
  }

  read(part: Part): Value | undefined {
    return this.#draft.document.read(part);
  }

  holds(part: Part, value: Value): boolean {
    return this.#draft.document.holds(part, value);
  }

  pathOf(key: KeySpelling): string[] {
    const [path = [], other] = typeof key === "string" ? this.#draft.document.inner.spelled(key) : [key];
    if (other) {
      const both = `${JSON.stringify(path)} and ${JSON.stringify(other)}`;
      throw new FormatError(`${path.join(".")} could mean both ${both}: write the key as one of these lists`);
    }
    return this.#format.path?.(path) ?? path;
  }

  meaning(path: string[] = []): Value | undefined {
    if (this.#format.isOpaque && path.length === 0) return this.#bytes ?? "";
    return this.#draft.document.inner.meaning(path);
  }

  topKeys(): string[] {
    return this.#draft.document.inner.topKeys();
  }

  settings(part?: Part): readonly Setting[] {
    const { document } = this.#draft;
    if (part === undefined || "path" in part) return document.inner.settingsOf?.(part) ?? [];
    const all = this.settings();
    const from = (at: number): number => firstIndex(all, ({ start }) => start >= at);
    return document.spans(part).flatMap(({ start, end }) => all.slice(from(start), from(end)));
  }

  lineOf({ start }: Setting): number {
    return lineNumber(this.#draft.text, start);
  }

  edit(edits: Edit[], stored: EditMemory | undefined): Edited {
    const memory = readMemory(stored);
    const start = this.#draft.copy();
    loadMemory(start, memory);
    if (this.#isUnended) {
      start.tombstones = [
        ...start.tombstones.filter((tombstone) => !isEndMark(tombstone)),
        endMark(start.text.length, this.#eol),
      ];
    }
    const isMissing = this.#bytes === undefined;
    // Restoring a key must not recreate a file that someone has deleted.
    const feasible = edits.map((edit): Edit =>
      isMissing && edit.op === "restore" ? { ...edit, op: "forget" } : edit,
    );
    const edited = withinDepth(() => applyEdits(start, feasible));
    if (edited.text === start.text) {
      const mayHaveMoved = feasible.some(({ op }) => op === "restore");
      return {
        bytes: this.#bytes,
        memory: mayHaveMoved ? memoryOf(edited, memory) : withSameAnchors(memory, edited),
      };
    }

    const { soundness } = this.#format;
    const isClaimed = edits.some(({ op }) => op === "put" || op === "drop");
    if (isClaimed && soundness?.test(start.text) && !soundness.test(edited.text))
      throw new FormatError(soundness.problem);

    const draft = this.#tidiedInOtherFormats(edited);
    const created = memory.created || isMissing;
    const text = endedAsBefore(draft);
    const bytes = created && text === "" ? undefined : encode(this.#bom + text);
    if (bytes && excessOf(bytes, this.#format.limit))
      throw new FormatError("the edit would make the file too large");
    return { bytes, memory: memoryOf(draft, { created }) };
  }

  /** A line removed in the text format may leave empty a section that we created in the ini format. */
  #tidiedInOtherFormats(edited: FileDraft): FileDraft {
    let draft = edited;
    for (const name of new Set([...edited.notes.values()].map(({ format }) => format))) {
      if (name === undefined || name === edited.syntax.name) continue;
      unlessRefused(() => {
        const other = draft.copy(this.#syntax(name));
        tidy(other, () => true);
        draft = other.copy(edited.syntax);
      });
    }
    return draft;
  }

  #syntax(name: Syntax): Parser {
    const [format, eol] = [this.#formats[name], this.#eol];
    return {
      name,
      parse: (text) =>
        new LinedDocument(
          withinDepth(() => format.parse(text, eol)),
          text,
          eol,
          format,
        ),
    };
  }
}

/** If the file had no final line end, and nothing now follows that line, the line end is removed again. */
function endedAsBefore(draft: FileDraft): string {
  const { text, tombstones } = draft;
  const [mark, ...others] = tombstones.filter(({ at }) => at === text.length);
  if (!mark || !isEndMark(mark) || others.length > 0 || !text.endsWith(mark.text)) return text;
  draft.tombstones = tombstones.filter((tombstone) => tombstone !== mark);
  return text.slice(0, -mark.text.length);
}

function withinDepth<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof RangeError
      ? new FormatError("it is nested too deeply, or has a value that is too long")
      : error;
  }
}
