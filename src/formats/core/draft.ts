import type { FormatName, Part } from "../../model/part.ts";
import type { Value } from "../../model/value.ts";
import { FormatError } from "../editing.ts";
import type { Document, Grave, Note } from "./document.ts";
import { compatible, spliced, type Proposal } from "./splicing.ts";

/** A part as it was before we first touched it. */
export interface Original {
  /** In a draft that was recalled, an item or a line is blank: it may be a secret. */
  part: Part;
  /** Missing where the part was absent. */
  value?: Value;
  /** The value as the file spelled it. */
  source?: string;
  /** Whether we have written over that spelling. */
  overwritten?: true;
}

export interface Syntax {
  name: FormatName;
  parse(text: string): Document<Part>;
}

/** A file in the middle of an edit, with all that is remembered of it. */
export class Draft {
  text: string;
  document: Document<Part>;
  graves: Grave[] = [];
  notes = new Map<string, Note>();
  /** By `memoryId`. */
  originals = new Map<string, Original>();
  readonly syntax: Syntax;

  constructor(text: string, syntax: Syntax, document = syntax.parse(text)) {
    this.text = text;
    this.syntax = syntax;
    this.document = document;
  }

  copy(syntax = this.syntax): Draft {
    const copy = new Draft(this.text, syntax, syntax === this.syntax ? this.document : undefined);
    copy.graves = this.graves;
    copy.notes = new Map(this.notes);
    copy.originals = new Map(this.originals);
    return copy;
  }

  /** Makes one change for each job that proposes one. Returns those jobs. */
  changeEach<Job>(jobs: Job[], propose: (job: Job) => Proposal | undefined): Job[] {
    const done: Job[] = [];
    for (let waiting = jobs; waiting.length > 0;) {
      const proposals = new Map<Proposal, Job>();
      for (const job of waiting) {
        const proposal = propose(job);
        if (proposal) proposals.set(proposal, job);
      }
      const accepted = compatible([...proposals.keys()]);
      this.#apply([...accepted]);
      waiting = [];
      for (const [proposal, job] of proposals) (accepted.has(proposal) ? done : waiting).push(job);
    }
    return done;
  }

  /** Asks each job again until it proposes nothing. */
  exhaust<Job>(jobs: Job[], propose: (job: Job) => Proposal | undefined): void {
    for (let active = jobs; active.length > 0;) {
      const before = this.text;
      active = this.changeEach(active, propose);
      if (active.length > 0 && this.text === before) throw new FormatError("the edit would have no effect");
    }
  }

  note(note: Note): void {
    const id = JSON.stringify([note.kind, note.path, note.member]);
    if (!this.notes.has(id)) this.notes.set(id, { format: this.syntax.name, ...note });
  }

  #apply(proposals: Proposal[]): void {
    if (proposals.every(({ splices }) => splices.length === 0)) return;
    ({ text: this.text, graves: this.graves } = spliced(this.text, this.graves, proposals));
    for (const note of proposals.flatMap((proposal) => proposal.notes ?? [])) this.note(note);
    try {
      this.document = this.syntax.parse(this.text);
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      throw new FormatError(`the file would not parse after the edit: ${error.message}`);
    }
  }
}
