// `npm run bench -- [NAME...]`. With no name, all that need neither root nor the lab.
import { cpus } from "node:os";

const IN_THE_LAB = ["live", "readers", "system", "workloads", "fleet", "dashboard"];
const BENCHMARKS = ["files", "start", "hosts", "archive", "recipes", "agent", "rollout", ...IN_THE_LAB];
const names =
  process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS.filter((name) => !IN_THE_LAB.includes(name));

if (names.some((name) => !BENCHMARKS.includes(name))) {
  console.error(`Usage: npm run bench -- [${BENCHMARKS.join(" | ")}]...`);
  process.exit(2);
}
console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of names) {
  console.log(`\n${name}`);
  await (await import(name === "files" ? "./files/index.js" : `./${name}.js`)).run();
}
