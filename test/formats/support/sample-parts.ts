// Every sample has a line of someone else's with the word "theirs". No edit here touches that line.

export const lines = (...all) => all.map((line) => `${line}\n`).join("");

export const commentEntries = [
  { lines: ["# CANARY"] },
  { block: "# CANARY\n" },
  { block: "# CANARY\n\n# again" },
];
