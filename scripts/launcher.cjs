#!/usr/bin/env node
// Starts the program from V8's code caches, which save parsing it. Another version of Node ignores them.
// The program's files lie beside this one, or in the single executable, are assets of it. Nothing is ever unpacked.
"use strict";
const { isAscii } = require("node:buffer");
const { readFileSync } = require("node:fs");
const { posix } = require("node:path");
const { Script } = require("node:vm");

const isExecutable = __filename === process.execPath;

/** A file of the program, by its path in the build. Throws if there is none. */
const read = isExecutable
  ? (name) => Buffer.from(require("node:sea").getRawAsset(name))
  : (name) => readFileSync(`${__dirname}/${name}`);

const cacheNameOf = (name) => name.replace(/\.cjs$/, ".cache");

/** What has been loaded, by name: its `script`, from which a cache can be made, and its `exports`. */
const loaded = new Map();

const codeCaches = () =>
  [...loaded].map(([name, { script }]) => [cacheNameOf(name), script.createCachedData()]);

function load(name) {
  let chunk = loaded.get(name);
  if (chunk === undefined) {
    chunk = { script: compile(name), exports: {} };
    loaded.set(name, chunk);
    const requireBeside = (id) =>
      id.startsWith(".") ? load(posix.join(posix.dirname(name), id)) : require(id);
    chunk.script.runInThisContext()(chunk, chunk.exports, requireBeside, { load, read, codeCaches });
  }
  return chunk.exports;
}

function compile(name) {
  let cachedData;
  try {
    cachedData = read(cacheNameOf(name));
  } catch {
    // It only starts more slowly.
  }
  const bytes = read(name);
  // Decoding UTF-8 is much slower, and few files need it.
  const source = bytes.toString(isAscii(bytes) ? "latin1" : "utf8");
  return new Script(`(function(module,exports,require,BUILD){${source}\n})`, {
    filename: `${isExecutable ? __filename : __dirname}/${name}`,
    cachedData,
  });
}

if (isExecutable || require.main === module) {
  // Should the work ever stall with nothing left to wait for, that must not look like success.
  process.exitCode = 1;
  void load("main.cjs")
    .main(process.argv.slice(2))
    .then((code) => (process.exitCode = code));
} else module.exports = { load, codeCaches };
