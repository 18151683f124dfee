// The least that Node can do: no YAML, no ledger and no atomic replacement. `node floor.cjs FILES.json ROOT`
"use strict";
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");

const [list, root] = process.argv.slice(2);
const { folders, files, mode } = JSON.parse(fs.readFileSync(list, "utf8"));
for (const folder of folders) fs.mkdirSync(root + folder, { recursive: true });
const due = files.filter(({ path, content }) => {
  const stat = fs.lstatSync(root + path, { throwIfNoEntry: false });
  return !stat || (stat.mode & 0o777) !== mode || fs.readFileSync(root + path, "utf8") !== content;
});
for (const { path, content } of due) fs.writeFileSync(root + path, content, { mode });
if (due.length > 0) execFileSync("sync", ["-f", root]);
