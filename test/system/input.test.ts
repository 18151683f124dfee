import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const ODD = ["-rf", "--force", "two words", "two\nlines", "", "a\0b", "$(id)", "a;b", 'a"b'];
const yaml = (spec: string) =>
  `apiVersion: lightfoot.dev/v1\nkind: Module\nmetadata: {name: m}\nspec:\n${spec}\n`;

async function refusalsOf(documents: unknown): Promise<string[]> {
  const machine = new Machine();
  const before = machine.snapshot({ withState: true });
  const { code, stderr } = await machine.given("apply", documents);
  expect([code, machine.snapshot({ withState: true })], stderr).toEqual([2, before]);
  return stderr.split("\n").filter((line) => line.includes("error"));
}

test.each([
  [
    "packages",
    [...ODD, "nginx-", "nginx=1", "./a.deb", "a.rpm", "nginx*", "~i", "@group"],
    (name) => ({ name }),
  ],
  ["packages", ODD, (version) => ({ name: "a", version })],
  ["users", [...ODD, "a:b", "1000", "..", "a/b", "a,b"], (name) => ({ name })],
  ["users", [...ODD, "a,root"], (group) => ({ name: "a", groups: [group] })],
  ["users", ODD, (primaryGroup) => ({ name: "a", primaryGroup })],
  ["users", ODD, (shell) => ({ name: "a", shell })],
  ["users", ["a\nroot::0:0::/:/bin/sh", "a:b"], (comment) => ({ name: "a", comment })],
  ["users", ["hunter2", "$6$a\nroot:$6$b", ""], (passwordHash) => ({ name: "a", passwordHash })],
  [
    "users",
    ["ssh-rsa A\nssh-rsa B", "ssh-rsa A\rB", "# a b", "one", ""],
    (key) => ({ name: "a", sshAuthorizedKeys: [key] }),
  ],
  ["groups", ODD, (name) => ({ name })],
  ["groups", [-1, 1.5, 2 ** 32, "ten"], (gid) => ({ name: "a", gid })],
  ["kernelArguments", [...ODD, "--", "a=`id`", "a=$b", "a\\", "a={b}", "a=*", 7], (argument) => argument],
])(
  "%s refuses each value that could be taken for an option or for two (%#)",
  async (list, values, entryOf) => {
    const refusals = await refusalsOf(module("m", { [list]: values.map(entryOf) }));
    expect(refusals.map((line) => /spec\.(\w+\[\d+\])/.exec(line)?.[1])).toEqual(
      values.map((_, index) => `${list}[${index}]`),
    );
  },
);

test("a sysctl stays under /proc/sys and on one line, and each error has its line", async () => {
  const lines = [
    "net/../../etc/passwd: 1",
    "net..x: 1",
    "net.//.x: 1",
    "-net.x: 1",
    "net.*.x: 1",
    'net.a: "1\\nnet.b=2"',
    "net.c: [1]",
    "net.d:",
  ];
  const refusals = await refusalsOf(yaml(`  sysctl:\n${lines.map((line) => `    ${line}`).join("\n")}`));
  expect(refusals.map((line) => Number(/:(\d+):/.exec(line)?.[1]))).toEqual(
    lines.map((_, index) => index + 6),
  );
});

test.each([
  ["sysctl: [net.a]", "spec.sysctl[0] must be a mapping"],
  ["kernelArguments: nosmt", "spec.kernelArguments must be a list"],
  ["users: [{name: a, state: absent, shell: /bin/sh}]", "shell cannot be given with state: absent"],
  ["users: [{name: root, state: absent}]", "cannot be absent for root"],
  ["commands: [{name: a, run: ls -l}]", "nothing is passed to a shell"],
  ["commands: [{name: a, run: [ls]}, {name: a, run: [id]}]", "command a is declared in two ways"],
])("%s is refused", async (spec, words) => {
  expect(await refusalsOf(yaml(`  ${spec}`))).toEqual([expect.stringContaining(words)]);
});

test.each([
  [
    "package a is declared present and absent",
    { packages: [{ name: "a" }] },
    { packages: [{ name: "a", state: "absent" }] },
  ],
  [
    "the version of package a",
    { packages: [{ name: "a", version: 1 }] },
    { packages: [{ name: "a", version: 2 }] },
  ],
  ["the shell of user a", { users: [{ name: "a", shell: "/a" }] }, { users: [{ name: "a", shell: "/b" }] }],
  ["net.a.b in /etc/sysctl.d", { sysctl: { "net.a.b": 1 } }, { sysctl: { "net/a/b": 2 } }],
])("two modules that disagree on %s are both named", async (words, one, two) => {
  expect(await refusalsOf([module("one", one), module("two", two)])).toEqual([
    expect.stringMatching(new RegExp(`${words}.*module one.*module two`)),
  ]);
});
