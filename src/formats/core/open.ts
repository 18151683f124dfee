import { NO_BYTES, type Bytes } from "../../model/bytes.ts";
import type { EditMemory } from "../../model/ledger.ts";
import type { FormatName, KeySpelling, Part } from "../../model/part.ts";
import type { Value } from "../../model/value.ts";
import { FormatError, type Edit, type Edited, type SharedFile } from "../editing.ts";
import { applyEdits } from "./batches.ts";
import type { Format } from "./document.ts";
import { Draft, type Syntax } from "./draft.ts";
import { decode, encode } from "./encoding.ts";
import { endMark, isEndMark } from "./graves.ts";
import { LinedDocument } from "./lined-document.ts";
import { excessOf, refuseUnfit } from "./limits.ts";
import { usualLineEnd } from "./lines.ts";
import { amended, checked, memoryOf, recall } from "./memory.ts";
import { tidy } from "./tidying.ts";

const BOM = "\ufeff";

/** Hides from the format what all files share: their encoding, a byte-order mark, a missing last line end. */
export class OpenFile implements SharedFile {
  readonly #formats: Record<FormatName, Format>;
  readonly #format: Format;
  readonly #bytes: Bytes | undefined;
  readonly #bom: string;
  readonly #eol: string;
  readonly #isUnended: boolean;
  readonly #draft: Draft;

  constructor(formats: Record<FormatName, Format>, name: FormatName, bytes: Bytes | undefined) {
    refuseUnfit(bytes ?? NO_BYTES, formats[name].limit);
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
    this.#draft = new Draft(this.#isUnended ? body + this.#eol : body, this.#syntax(name));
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
    return this.#draft.document.meaning(path);
  }

  topKeys(): string[] {
    return this.#draft.document.topKeys();
  }

  edit(edits: Edit[], stored: EditMemory | undefined): Edited {
    const memory = checked(stored);
    const start = this.#draft.copy();
    recall(start, memory);
    if (this.#isUnended) {
      start.graves = [
        ...start.graves.filter((grave) => !isEndMark(grave)),
        endMark(start.text.length, this.#eol),
      ];
    }
    const isMissing = this.#bytes === undefined;
    // Giving a key back is no reason to bring back a file that someone has deleted.
    const feasible = edits.map((edit): Edit =>
      isMissing && edit.op === "restore" ? { ...edit, op: "forget" } : edit,
    );
    const edited = withinDepth(() => applyEdits(start, feasible));
    if (edited.text === start.text) {
      const mayHaveMoved = feasible.some(({ op }) => op === "restore");
      return {
        bytes: this.#bytes,
        memory: mayHaveMoved ? memoryOf(edited, memory.created) : amended(memory, edited),
      };
    }

    const draft = this.#tidiedInOtherFormats(edited);
    const created = memory.created || isMissing;
    const text = endedAsBefore(draft);
    const bytes = created && text === "" ? undefined : encode(this.#bom + text);
    if (bytes && excessOf(bytes, this.#format.limit))
      throw new FormatError("the edit would make the file too large");
    return { bytes, memory: memoryOf(draft, created) };
  }

  /** A line that goes as text may have been the last thing in a section that we made as ini. */
  #tidiedInOtherFormats(edited: Draft): Draft {
    let draft = edited;
    for (const name of new Set([...edited.notes.values()].map(({ format }) => format))) {
      if (name === undefined || name === edited.syntax.name) continue;
      try {
        const other = draft.copy(this.#syntax(name));
        tidy(other, () => true);
        draft = other.copy(edited.syntax);
      } catch (error) {
        if (!(error instanceof FormatError)) throw error;
      }
    }
    return draft;
  }

  #syntax(name: FormatName): Syntax {
    const [format, eol] = [this.#formats[name], this.#eol];
    return {
      name,
      parse: (text) =>
        new LinedDocument(
          withinDepth(() => format.parse(text, eol)),
          text,
          eol,
          format.hasLines,
        ),
    };
  }
}

/** A last line that had no line end has none whenever it is the last line. */
function endedAsBefore(draft: Draft): string {
  const { text, graves } = draft;
  const [mark, ...others] = graves.filter(({ at }) => at === text.length);
  if (!mark || !isEndMark(mark) || others.length > 0 || !text.endsWith(mark.text)) return text;
  draft.graves = graves.filter((grave) => grave !== mark);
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
