import type { Files } from "../host/files.ts";
import { NO_BYTES, type Bytes } from "#model/bytes.ts";
import type { Intent, Progress } from "#model/intent.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { readSealed, seal, unseal } from "./envelope.ts";
import { listPrivate, readPrivate, syncFolders, unusable, writePrivate } from "./private-files.ts";

const INTENT = `${STATE_FOLDER}/intent.json`;

/** Named for its intent, so that one left by a crash is never read as the next one's. */
const journalOf = (sequence: number): string => `${STATE_FOLDER}/journal-${sequence}`;

/** An intent that is stored and not closed, and how far it has got. */
export class OpenIntent {
  readonly intent: Intent;
  readonly events: Progress[];
  readonly #files: Files;

  constructor(files: Files, intent: Intent, events: Progress[]) {
    this.#files = files;
    this.intent = intent;
    this.events = events;
  }

  async record(...events: Progress[]): Promise<void> {
    if (events.length === 0) return;
    const journal = journalOf(this.intent.sequence);
    try {
      // The leading line end separates this record from one that a crash left incomplete.
      this.#files.append(journal, `\n${seal(JSON.stringify(events)).join("")}` as Bytes);
      await this.#files.sync([journal]);
    } catch (error) {
      throw unusable(this.#files, error);
    }
    this.events.push(...events);
  }

  /** The run that was killed may have written what we now rely on without syncing it. */
  async makeDurable(): Promise<void> {
    await syncFolders(this.#files, [STATE_FOLDER]);
    await this.#files.sync([journalOf(this.intent.sequence)]);
  }
}

/** Stores the intent. The same write uses up its overrides. */
export async function openIntent(files: Files, intent: Intent): Promise<OpenIntent> {
  await writePrivate(files, new Map([[journalOf(intent.sequence), NO_BYTES]]));
  await writePrivate(files, new Map([[INTENT, seal(JSON.stringify(intent))]]));
  return new OpenIntent(files, intent, []);
}

/** An intent is closed once the ledger has reached its number, even if its file is still there. */
export function readOpenIntent(files: Files, closedSequence: number): OpenIntent | undefined {
  const intent = readSealed(files, INTENT) as Intent | undefined;
  if (intent === undefined || intent.sequence <= closedSequence) return undefined;
  const lines = (readPrivate(files, journalOf(intent.sequence)) ?? "").split("\n");
  const events = lines.flatMap((line) => (unseal(line) as Progress[] | undefined) ?? []);
  return new OpenIntent(files, intent, events);
}

/** The files of an intent that was closed, or never opened. They may hold secrets since replaced. */
export function intentFiles(files: Files): string[] {
  return listPrivate(files, STATE_FOLDER)
    .filter((name) => name === "intent.json" || name.startsWith("journal-"))
    .map((name) => `${STATE_FOLDER}/${name}`);
}
