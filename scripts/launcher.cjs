#!/usr/bin/env node
// Starts the program from V8's code cache, which saves parsing it. Another version of Node ignores the cache.
"use strict";
const { readFileSync } = require("node:fs");
const { Script } = require("node:vm");

function load() {
  const filename = `${__dirname}/main.cjs`;
  let cachedData;
  try {
    cachedData = readFileSync(`${__dirname}/main.cache`);
  } catch {
    // It only starts more slowly.
  }
  const script = new Script(`(function(module,require,__filename){${readFileSync(filename, "latin1")}\n})`, {
    filename,
    cachedData,
  });
  const program = { exports: {} };
  script.runInThisContext()(program, require, filename);
  return { script, main: program.exports.main };
}

if (require.main === module) {
  // Should the work ever stall with nothing left to wait for, that must not look like success.
  process.exitCode = 1;
  void load()
    .main(process.argv.slice(2))
    .then((code) => (process.exitCode = code));
} else module.exports = { load };
