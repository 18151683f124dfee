// Gets Lightfoot running on a machine, sending it and a Node first where they are missing.
import { fitToPrint, type Connection } from "./connection.ts";
import type { Line } from "./lines.ts";
import type { Parcel } from "./parcel.ts";
import { programDigest, programParcel } from "./program.ts";
import { SessionError, type SessionOptions, type Target } from "./session.ts";
import { startScript } from "./shell.ts";

/** Gives the program's first line. */
export async function startProgram(
  connection: Connection,
  target: Target,
  options: SessionOptions,
): Promise<Line> {
  connection.forgetLastWords();
  connection.write(startScript(connection.mark, target, programDigest(), connection.timeoutMs));
  const first = await nextLine(connection);
  if (first.word !== "has") return first;
  if (options.mayInstall === false)
    throw new SessionError("NotInstalled", "it does not have this Lightfoot yet");
  const [system = "", processor = "", libc = "", node, ...cached] = first.text.split(" ");
  if (node !== "node=yes") await provideRuntime(connection, { system, processor, libc, cached }, options);
  options.progress?.("Sending Lightfoot");
  await send(connection, "program", programDigest(), await programParcel());
  return nextLine(connection);
}

async function provideRuntime(
  connection: Connection,
  { system, processor, libc, cached }: { system: string; processor: string; libc: string; cached: string[] },
  { notice, progress }: SessionOptions,
): Promise<void> {
  const { platformOf, runtimesFor } = await import("./runtimes.ts");
  const platform = platformOf(system, processor, libc);
  const runtimes = platform ? runtimesFor(platform) : [];
  const there = runtimes.find(({ id }) => cached.includes(id));
  if (there) return connection.write(`${connection.mark} cached ${there.id}\n`);
  let trouble = `none is known for ${platform ?? fitToPrint(`${system} on ${processor}`)}`;
  for (const { id, description, parcel } of runtimes) {
    progress?.(`Sending ${description}`);
    const packed = await parcel();
    notice?.(
      `It has no Node that will do, so ${description} is sent (${Math.ceil(packed.gzipped.length / 1e6)} MB, once).`,
    );
    await send(connection, "runtime", id, packed);
    const { word, text } = await nextLine(connection);
    if (word === "stored") return;
    trouble = `${description} does not run there (${fitToPrint(text)})`;
    notice?.(`${trouble}.`);
  }
  throw new SessionError(
    "NoRuntime",
    `it has no Node that will do, and ${trouble}; install Node 22.13 or later on it, or see docs/ssh-access.md`,
  );
}

async function send(
  connection: Connection,
  order: string,
  id: string,
  { sha256, gzipped }: Parcel,
): Promise<void> {
  connection.write(`${connection.mark} ${order} ${id} ${sha256} ${gzipped.length}\n`);
  await connection.upload(gzipped);
}

async function nextLine(connection: Connection): Promise<Line> {
  const line = await connection.next();
  if (line.word !== "failed") return line;
  // The cause is on standard error, which may arrive after the line.
  await connection.close(1000);
  const cause = connection.lastWords();
  throw new SessionError("NoRuntime", `${fitToPrint(line.text)}${cause && ` (${cause})`}`);
}
