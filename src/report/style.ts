export type Paint = (text: string) => string;

export type Style = Record<"bold" | "dim" | "red" | "green" | "yellow" | "cyan" | "magenta", Paint>;

export function styleOf({ isColoured }: { isColoured: boolean }): Style {
  const paint =
    (on: number, off = 39): Paint =>
    (text) =>
      isColoured && text !== "" ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return {
    bold: paint(1, 22),
    dim: paint(2, 22),
    red: paint(31),
    green: paint(32),
    yellow: paint(33),
    magenta: paint(35),
    cyan: paint(36),
  };
}

/** Text from a file or a program must not move the cursor, recolour the plan or reorder its letters. */
export function printable(text: string): string {
  return text.replaceAll(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\r" ? "\\r" : `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

export function indented(text: string, depth: number): string[] {
  return text.split("\n").map((line) => " ".repeat(depth) + line);
}

/** The paragraphs that have any lines, with a blank line between them. */
export function joinParagraphs(paragraphs: readonly (readonly string[])[]): string {
  const texts = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return `${texts.join("\n\n")}\n`;
}

/** Rows in columns, two spaces apart. `paint` colours a cell after it has been measured. */
export function table(
  rows: readonly string[][],
  paint: (cell: string, column: number, row: number) => string = (cell) => cell,
): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    Math.max(...rows.map((cells) => cells[column]?.length ?? 0)),
  );
  return rows.map((cells, row) =>
    cells
      .map((cell, column) => paint(cell, column, row) + " ".repeat((widths[column] ?? 0) - cell.length))
      .join("  ")
      .trimEnd(),
  );
}

export interface Look {
  style: Style;
  /** Whether to show lists and diffs in full. */
  verbose: boolean;
}
