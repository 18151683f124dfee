// Reads the documents of catalog/. The build stores the result, and the sources call this when they run unbuilt.
"use strict";
const { readdirSync, readFileSync } = require("node:fs");
const { load } = require("js-yaml");

/** Each file's one document, and the text that it was read from. */
function readCatalog(folder) {
  const path = `${__dirname}/../catalog/${folder}`;
  return readdirSync(path)
    .toSorted()
    .map((file) => {
      const text = readFileSync(`${path}/${file}`, "utf8");
      const { metadata, spec } = load(text);
      if (`${metadata.name}.yaml` !== file) throw new Error(`${file} must be named for its document`);
      return { name: metadata.name, spec, text };
    });
}

module.exports = { readCatalog };
