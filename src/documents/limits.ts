const MIB = 1024 * 1024;

export const MAX_DEPTH = 64;
export const MAX_DOCUMENTS = 10_000;

/** In one file, once its aliases are expanded. */
export const MAX_VALUES = 1_000_000;
export const MAX_EXPANDED_CHARACTERS = 128 * MIB;

/** Of all the documents and sources of one run. */
export const MAX_TOTAL_BYTES = 256 * MIB;

export const MAX_TEMPLATE_CHARACTERS = 4 * MIB;
/** The characters and list items that one template's filters and ranges may make. */
export const MAX_TEMPLATE_MEMORY = 16 * MIB;
export const MAX_TEMPLATE_MS = 5000;

export function inMebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
