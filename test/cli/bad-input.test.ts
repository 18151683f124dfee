// What is no file, what is too much, and output that cannot be written: none of it hangs us or shows a stack trace.
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { asText, loggingService, module, statesOf } from "../support/documents.ts";
import { Machine, scratchFolder, STATE } from "../support/machine.ts";

const STACK = /\n\s+at |node:internal|a bug in Lightfoot/;

const NO_FILES = {
  pipe: (path) => execFileSync("mkfifo", [path]),
  socket: (path) => {
    const server = createServer().listen(path);
    onTestFinished(() => void server.close());
  },
  folder: (path) => mkdirSync(join(path, "inner"), { recursive: true }),
  loop: (path) => symlinkSync(path.split("/").at(-1), path),
  huge: (path) => {
    writeFileSync(path, "");
    truncateSync(path, 2 ** 40);
  },
};

function put(kind, path) {
  mkdirSync(dirname(path), { recursive: true });
  NO_FILES[kind](path);
  return path;
}

/** `"$@"` is the program with its arguments. */
const inShell = (script, args, options = {}) =>
  lightfoot(args, { ...options, wrapper: ["bash", "-o", "pipefail", "-c", script, "bash"] });

describe.each(Object.keys(NO_FILES))("a %s", (kind) => {
  test("on the machine stops only the modules that would write it", async () => {
    const machine = new Machine({ "/etc/ssh/sshd_config": "Include /etc/ssh/more\n" });
    for (const path of [
      "/etc/edited.json",
      "/etc/read",
      "/etc/ssh/more",
      "/etc/systemd/system/u.service",
      "/run/lightfoot-force",
    ])
      put(kind, machine.path(path));
    const result = await machine.apply([
      module("edit", { edits: [{ path: "/etc/edited.json", set: { a: 1 } }] }),
      module("read", { services: [loggingService("s", [{ path: "/etc/read" }])] }),
      module("sshd", { edits: [{ path: "/etc/ssh/sshd_config", set: { X11Forwarding: "no" } }] }),
      module("unit", { services: [{ name: "u", unit: "[Service]\n" }] }),
      module("other", { files: [{ path: "/etc/other", content: "x" }] }),
    ]);
    expect(result.output).not.toMatch(STACK);
    expect(statesOf(result)).toMatchObject({ edit: "Blocked", read: "Ready", other: "Ready" });
    expect(statesOf(result).unit).toMatch(/Blocked|Held/);
  });

  test("as /etc/passwd leaves a file with an owner unwritten", async () => {
    const machine = new Machine();
    put(kind, machine.path("/etc/passwd"));
    const result = await machine.apply(
      module("a", { files: [{ path: "/etc/a", content: "x", owner: "app" }] }),
    );
    expect([result.code, machine.has("/etc/a")]).toEqual([kind === "loop" ? 1 : 3, false]);
    expect(result.output).not.toMatch(STACK);
  });

  test("as the ledger is named, and nothing is changed", async () => {
    const machine = new Machine();
    put(kind, machine.path(`${STATE}/ledger.json`));
    const result = await machine.apply(module("a", { files: [{ path: "/etc/a", content: "x" }] }));
    expect([result.code, machine.has("/etc/a")]).toEqual([1, false]);
    expect(result.stderr).toContain("ledger.json");
    expect(result.output).not.toMatch(STACK);
  });

  test("as a source or among the documents is bad input", async () => {
    const folder = scratchFolder();
    put(kind, join(folder, "source"));
    put(kind, join(folder, "found.yaml"));
    writeFileSync(join(folder, "a.yaml"), asText(module("a", { files: [{ path: "/a", source: "source" }] })));
    const { code, json } = await lightfoot(["validate", "-f", folder, "--json"]);
    const files = kind === "folder" ? ["a.yaml"] : ["a.yaml", "found.yaml"];
    expect([code, json.errors.map(({ file }) => file)]).toEqual([2, files.map((name) => join(folder, name))]);
  });
});

describe("a pipe that is named", () => {
  const input = asText(module("a", {}));

  test.each([
    ["from a slow command", '"$@" <(sleep 0.2; cat)'],
    ["as /dev/stdin", 'cat | "$@" /dev/stdin'],
    ["as a here-document", 'cat > d; exec 3< d; rm d; "$@" /dev/fd/3'],
  ])("is read %s", async (_, script) => {
    const result = await inShell(script, ["validate", "-f"], { input, cwd: scratchFolder() });
    expect(result.output).toBe("1 document, no errors.\n");
  });

  test("is refused if nothing writes to it", async () => {
    const { code, stderr } = await lightfoot(["validate", "-f", put("pipe", join(scratchFolder(), "p"))]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("is a pipe that nothing writes to")]);
  });
});

test.each([
  [["validate", "-f", "/dev/zero"], "is not a regular file"],
  [["import", "/dev/zero"], "is not a regular file"],
  [["pool", "status", "--kubeconfig", "/dev/zero"], "is not a regular file"],
  [["init", "a", "--root", ".", "--path", "/file", "-o", "file/a.yaml"], "is not a folder"],
])("%j is bad input", async (args, message) => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "file"), "x");
  const { code, stderr } = await lightfoot(args, { cwd });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

describe("output", () => {
  test("that nobody reads is no error", async () => {
    const { code, stderr } = await inShell('"$@" | true', ["schema"]);
    expect([code, stderr]).toEqual([0, ""]);
  });

  test.each([
    ["a full disk", '"$@" > /dev/full', ": the disk is full"],
    ["a limit that cuts it short", 'trap "" XFSZ; ulimit -f 1; "$@" > out', " (EFBIG)"],
  ])("that is lost to %s is a failure", async (_, script, cause) => {
    const { code, stderr } = await inShell(script, ["schema"], { cwd: scratchFolder() });
    expect([code, stderr]).toEqual([1, `error: cannot write the output${cause}\n`]);
  });
});

test.each([
  ["thrown in a timer", 'throw new TypeError("hunter2")'],
  ["rejected with no handler", 'Promise.reject(new TypeError("hunter2"))'],
  ["of the stack", "(function deeper() { deeper(); })()"],
])("an error %s is told in our words", async (_, fault) => {
  const preload = join(scratchFolder(), "fault.cjs");
  writeFileSync(preload, `setTimeout(() => { ${fault} });`);
  const { code, stderr } = await lightfoot(["schema"], { node: ["--require", preload] });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^error: an unexpected \w+Error, which is a bug/),
  ]);
  expect(stderr).not.toMatch(/hunter2|\n\s+at /);
});

describe("with a small heap", () => {
  const node = ["--max-old-space-size=384"];
  const doubling = Array.from(
    { length: 18 },
    (_, n) => `x-${n}: &a${n} ${n ? `[*a${n - 1}, *a${n - 1}]` : 1}\n`,
  ).join("");

  test.each([
    ["too many values", ["validate", "-f"], { "a.yaml": "- a\n".repeat(8e6) }, "more than 1000000 values"],
    [
      "too many values of JSON",
      ["import"],
      { "a.json": `[${"{},".repeat(8e6)}{}]` },
      "more than 1000000 values",
    ],
    [
      "variables that hold each other",
      ["import"],
      {
        "compose.yaml": "services: {a: {image: x}}",
        ".env": `A=xx\n${"A=$A$A\n".repeat(20)}${"B=$A\n".repeat(999)}`,
      },
      "more than 64 MiB",
    ],
    [
      "too many lines",
      ["plan", "--root", ".", "-f"],
      { "a.yaml": `${"\n".repeat(3e7)}[` },
      "more than 10000000 lines",
    ],
    [
      "many files, each within the limits",
      ["validate", "-f"],
      Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`${n}.yaml`, doubling])),
      "more than 4000000 values",
    ],
  ])("%s are refused", async (_, args, files, message) => {
    const folder = scratchFolder();
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    const { code, stderr } = await lightfoot([...args, folder], { node, cwd: folder });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test("files that are too much to edit, and templates that make too much, block their modules", async () => {
    const files = {
      "/a.json": `[${"1,".repeat(5e6)}1]`,
      "/a.yaml": "[".repeat(1e6),
      "/a.toml": `a=${"[".repeat(1e6)}`,
      "/a.ini": "a=1\n".repeat(1e6),
      "/a.env": Buffer.alloc(4e6, 0xe9),
    };
    const content =
      "{% assign a = 'x' %}{% for i in (1..28) %}{% capture a %}{{a}}{{a}}{% endcapture %}{% endfor %}";
    const documents = [
      ...Object.keys(files).map((path) => module(path.slice(3), { edits: [{ path, set: { b: 1 } }] })),
      module("template", { files: [{ path: "/t", template: true, content }] }),
    ];
    const { json } = await new Machine(files).start(["plan", "-f", "-", "--json"], {
      node,
      input: asText(documents),
    }).result;
    expect(json.modules.map(({ state, message }) => `${state} ${message}`)).toEqual(
      documents.map(() => expect.stringMatching(/^Blocked .*(more than|too much)/)),
    );
  });
});
