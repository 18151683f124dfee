// This very program, as it is sent to a machine.
import { builtBytes, builtFile } from "#model/library.ts";
import { once } from "#model/once.ts";
import { parcelOf, type Parcel } from "./parcel.ts";

/** The build writes it. It lists no code cache, since one is good only for the Node and the processor that made it. */
const manifest = once(() => JSON.parse(builtFile("program.json")) as { digest: string; files: string[] });

export const programDigest = (): string => manifest().digest;

/**
 * Each file is renamed into place, and the one that names the runtime comes last. So a cut link leaves no program that
 * can start, two senders write the same bytes, and sending it again mends a damaged one.
 */
const UNPACK = `
const fs = require("fs"), path = require("path"), [folder, node] = process.argv.slice(2);
const sync = (name) => { const file = fs.openSync(name, "r"); fs.fsyncSync(file); fs.closeSync(file); };
const folders = new Set([path.dirname(folder)]);
const put = (name, bytes) => {
  const target = path.join(folder, name), draft = target + "." + process.pid;
  fs.mkdirSync(path.dirname(target), { recursive: true });
  folders.add(path.dirname(target));
  fs.writeFileSync(draft, bytes);
  sync(draft);
  fs.renameSync(draft, target);
};
for (const [name, text] of Object.entries(files)) {
  put(name, Buffer.from(text, "latin1"));
  fs.rmSync(path.join(folder, name.replace(/(\\.cjs)?$/, ".cache")), { force: true });
}
fs.rmSync(path.join(folder, "warmed"), { force: true });
folders.forEach(sync);
put("node", node + "\\n");
sync(folder);
`;

/** A script for Node that unpacks the program, since not every machine has tar. */
export const programParcel = once((): Promise<Parcel> => {
  const files = Object.fromEntries(
    manifest().files.map((name) => [name, builtBytes(name).toString("latin1")]),
  );
  return parcelOf(Buffer.from(`const files = ${JSON.stringify(files)};${UNPACK}`));
});
