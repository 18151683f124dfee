// Lines that are replaced, removed or placed by a pattern.
import { expect, test } from "vitest";
import { module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const FILE = "/etc/app.conf";
const editing = (fields, more = {}, name = "app") =>
  module(name, { ...more, edits: [{ path: FILE, format: "text", ...fields }] });
const stateAfter = async (machine, document) => (await machine.apply(document)).json.modules.at(-1).state;

test("a replaced line is held, taken, changed in place, drifts, is forced and comes back", async () => {
  const found = "\ufeff# top\r\n#port 1  \r\nother 2\r\nlast";
  const machine = new Machine({ [FILE]: found });
  const listening = (line) => editing({ replace: [{ match: "^#?port\\b", line }] });
  expect(await stateAfter(machine, listening("listen 2"))).toBe("Held");
  expect((await machine.run("take", "app")).stdout).toContain("Ready");
  expect(machine.read(FILE)).toBe(found.replace("#port 1  ", "listen 2"));

  const { stdout } = await machine.given("plan", listening("port 3"));
  expect(stdout).toMatch(/- ?listen 2\n\s*\+ ?port 3/);
  expect(await stateAfter(machine, listening("port 3"))).toBe("Ready");
  const ours = found.replace("#port 1  ", "port 3");
  machine.write(FILE, ours.replace("last", "port 4\r\nlast"));
  expect(statesOf(await machine.json("apply"))).toEqual({ app: "Drifted" });
  await machine.run("force", "app");
  expect(machine.read(FILE)).toBe(ours);
  await machine.run("release", "app");
  expect(machine.read(FILE)).toBe(found);
});

test("removed lines are held, drift when one returns, and each goes back to its place", async () => {
  const block = "# BEGIN lightfoot other\npool kept\n# END lightfoot other\n";
  const found = `pool a\nkeep\npool b \n${block}`;
  const machine = new Machine({ [FILE]: found });
  expect(await stateAfter(machine, editing({ removeLines: ["^pool \\w+$"] }))).toBe("Held");
  await machine.run("take", "app");
  expect(machine.read(FILE)).toBe(`keep\n${block}`);
  machine.write(FILE, `keep\n${block}pool c\ntheirs\n`);
  expect(statesOf(await machine.json("apply"))).toEqual({ app: "Drifted" });
  await machine.run("force", "app");
  await machine.run("release", "app");
  expect(machine.read(FILE)).toBe(`${found}theirs\n`);
});

test("placed lines keep their order, move when a place is declared, and drift when someone moves them", async () => {
  const found = "head\nrule x\nrule y\ntail\n";
  const machine = new Machine({ [FILE]: found });
  await machine.apply(editing({ lines: ["rule a", "rule c"] }));
  expect(await stateAfter(machine, editing({ lines: ["rule a", "rule c"], before: "^rule" }))).toBe("Ready");
  await machine.apply(editing({ lines: ["rule a", "rule b", "rule c"], before: "^rule" }));
  await machine.apply(editing({ lines: ["rule z"], before: "^rule" }, {}, "first"));
  await machine.apply(editing({ block: "text", after: "^rule" }, {}, "last"));
  const block = "# BEGIN lightfoot last\ntext\n# END lightfoot last\n";
  const placed = `head\nrule a\nrule b\nrule c\nrule z\nrule x\nrule y\n${block}tail\n`;
  expect(machine.read(FILE)).toBe(placed);

  machine.write(
    FILE,
    block + placed.replace(block, "").replace("rule b\n", "").replace("rule y", "rule b\nrule y"),
  );
  expect(statesOf(await machine.json("apply"))).toEqual({ app: "Drifted", first: "Ready", last: "Drifted" });
  await machine.run("force", "app", "last");
  expect(machine.read(FILE)).toBe(placed);
  await machine.run("release", "app", "first", "last");
  expect(machine.read(FILE)).toBe(found);
});

test("a line that was found in the wrong place is held, and goes back there", async () => {
  const machine = new Machine({ [FILE]: "allow\ndeny\n" });
  const services = [{ name: "app", commands: { restart: ["true"] }, reads: [{ path: FILE }] }];
  expect(await stateAfter(machine, editing({ lines: ["deny"], before: "^allow" }, { services }))).toBe(
    "Held",
  );
  expect((await machine.json("take", "app")).json.disruptions).toHaveLength(1);
  expect(machine.read(FILE)).toBe("deny\nallow\n");
  await machine.run("release", "app");
  expect(machine.read(FILE)).toBe("allow\ndeny\n");
});

test("a failed restart undoes them all", async () => {
  const found = "a 1\nb 1\nb 2\nc\nd\n";
  const machine = new Machine({ [FILE]: found });
  const restart = ["grep", "-q", "a 1", machine.path(FILE)];
  const services = [{ name: "app", commands: { restart }, reads: [{ path: FILE }] }];
  const edit = { replace: [{ match: "^a", line: "a 2" }], removeLines: ["^b"], lines: ["d"], before: "^c" };
  expect(await stateAfter(machine, editing(edit, { onFound: "take", services }))).toBe("Failed");
  expect(machine.read(FILE)).toBe(found);
});

test.each([
  [{ replace: [{ match: "^work_mem", line: "work_mem = 8MB" }] }],
  [{ format: "postgresql", set: { work_mem: "8MB" } }],
])("%j takes over from a line with the same text", async (fields) => {
  const machine = new Machine({ [FILE]: "port = 1\n" });
  await machine.apply(editing({ lines: ["work_mem = 8MB"] }));
  expect(await stateAfter(machine, editing(fields))).toBe("Ready");
  expect(machine.read(FILE)).toBe("port = 1\nwork_mem = 8MB\n");
  await machine.run("release", "app");
  expect(machine.read(FILE)).toBe("port = 1\n");
});

test.each([
  [{ removeLines: ["(?=a)"] }, /removeLines.*RE2's syntax/],
  [{ removeLines: ["a|"] }, /matches every line/],
  [{ lines: ["a"], after: "(" }, /after.*missing closing/],
  [{ lines: ["a"], after: "b", before: "c" }, /together with before/],
  [{ removeLines: ["a"], before: "c" }, /has none of them/],
  [{ lines: ["pool a"], removeLines: ["^pool"] }, /falls under a pattern/],
  [{ format: "json", removeLines: ["a"] }, /do not stand on their own/],
  [{ dialect: "php", lines: ["a"] }, /not one of the format text/],
])("%j is bad input", async (fields, message) => {
  const { code, stderr } = await new Machine().given("apply", editing(fields));
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("text with no landmark is refused, and so is a key that another module's pattern would remove", async () => {
  const machine = new Machine({ [FILE]: "a 1\n" });
  const refused = { state: "Blocked", reason: "EditRefused" };
  const keyed = (fields, name) => editing({ format: "keyvalue", ...fields }, {}, name);
  expect((await machine.apply(keyed({ lines: ["b"], after: "^c" }))).json.modules).toMatchObject([refused]);
  await machine.apply(keyed({ removeLines: ["^b"] }));
  const { json } = await machine.apply(keyed({ set: { b: 1 } }, "other"));
  expect(json.modules).toMatchObject([{ state: "Ready" }, refused]);
  expect(machine.read(FILE)).toBe("a 1\n");
});

test("a pattern that would backtrack for ever ends", async () => {
  const machine = new Machine({ [FILE]: `${"a".repeat(10_000)}!\n` });
  expect(await stateAfter(machine, editing({ removeLines: ["^(a+)+$"] }))).toBe("Ready");
});
