import { MIB } from "../../model/bytes.ts";

export const MAX_DEPTH = 64;
export const MAX_DOCUMENTS = 10_000;

/** These limit one file of documents. Values are counted with its aliases expanded. */
export const MAX_DOCUMENT_BYTES = 192 * MIB;
export const MAX_LINES = 10_000_000;
export const MAX_VALUES = 1_000_000;

/** These limit all documents and sources of one run, both as files and with their aliases expanded. */
export const MAX_TOTAL_BYTES = 256 * MIB;
export const MAX_TOTAL_VALUES = 4_000_000;

/** Checking stops here, since reporting an error takes far longer than checking a good entry. */
export const MAX_ERRORS = 1000;

export const MAX_TEMPLATE_CHARACTERS = 4 * MIB;
/** Liquid's time to parse grows with the square of this. */
export const MAX_TEMPLATE_TAGS = 50_000;
/** The characters and list items that one template's filters, ranges and captures may make. */
export const MAX_TEMPLATE_MEMORY = 16 * MIB;
export const MAX_TEMPLATE_MS = 5000;
/** This limits all templates of one machine. A step is a text, an output, a tag or a turn of a loop. */
export const MAX_TOTAL_TEMPLATE_STEPS = 10_000_000;

/** The message follows "the file". */
export class TooLarge extends Error {}
