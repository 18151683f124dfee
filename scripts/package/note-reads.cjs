// Preloaded into the program under test: adds each chunk that it reads to the file that CHUNKS_READ names.
"use strict";
const fs = require("node:fs");
const { readFileSync } = fs;

fs.readFileSync = (path, ...rest) => {
  if (String(path).endsWith(".cjs")) fs.appendFileSync(process.env.CHUNKS_READ, `${String(path)}\n`);
  return readFileSync(path, ...rest);
};
