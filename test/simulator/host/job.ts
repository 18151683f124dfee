// The program behind the entries of `commands`: `job NAME WORD [FOLDER]`. It fails if its word or a file says "fatal".
import { sawJobBegin, sawJobSucceed } from "../oracle/system-witness.ts";
import { valuesOf } from "./services.ts";
import { exit } from "./tool.ts";

export const inputsOfJob = ({ disk }, [, , folder]) => (folder ? valuesOf(disk, { path: folder }) : {});

export function job(process, words, { onStart }) {
  const { world } = process;
  const [name, word, folder] = words;
  onStart?.(`job-${name}`);
  process.effect("run", name);
  const values = inputsOfJob(world, words);
  const stamps = Object.keys(values).map((file) => [file, world.disk.at(`${folder}/${file}`).changedMs]);
  sawJobBegin(world, name, { words, values, stamps: Object.fromEntries(stamps) });
  process.effect("finish", name);
  if ([word, ...Object.values(values)].some((text) => text.includes("fatal"))) {
    world.witness.sawFlaw();
    return exit(1);
  }
  sawJobSucceed(world, name);
  return exit(0);
}
