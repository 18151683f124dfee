import { beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost } from "../support/lived-in.ts";
import { loginKey } from "../support/login.ts";
import { exited, expectSettled } from "../support/operator.ts";

const site = livedInHost();
const access = (...paths: string[]) => site.host.run(["stat", "-c", "%U:%G %a", ...paths]);

beforeAll(() =>
  site.host.run(`groupadd crew; useradd -m -G crew una; useradd -m vic; useradd -m wim
    install -d -g crew -m 2775 /srv/shared`),
);

test("missing parents in a user's home are that user's, and elsewhere root's", async () => {
  const owned = (path: string, more = {}) => ({ path, content: "", owner: "una", ...more });
  await site.operator.converge(
    module("una", {
      files: [
        owned("/home/una/.config/app/a.conf"),
        owned("/home/una/.checked/app/a.conf", { validate: ["true"] }),
        owned("/opt/app/a.conf"),
      ],
      directories: [{ path: "/home/una/.cache/app/tmp", owner: "una" }],
      links: [{ path: "/home/una/.local/bin/tool", target: "/bin/true" }],
      edits: [{ path: "/home/una/.kde/app.ini", set: { main: { a: "1" } }, owner: "una" }],
    }),
  );
  const folders = [".config", ".config/app", ".checked/app", ".cache/app", ".local/bin", ".kde"];
  expect((await access(...folders.map((each) => `/home/una/${each}`))).split("\n")).toEqual(
    folders.map(() => "una:una 755"),
  );
  await site.host.run("su una -c 'mkdir ~/.config/other'");
  expect(await access("/opt/app")).toBe("root:root 755");
  await expectSettled(site.operator);

  await site.operator.releaseAll();
  expect(await site.host.run("cd /home/una; find . -mindepth 1 -type d | sort")).toBe(
    "./.config\n./.config/other",
  );
});

test("new folders under a setgid one keep its bit and its group, as mkdir -p does", async () => {
  await site.host.run(
    "umask 022; mkdir -p /srv/shared/by-root/deep; su una -c 'umask 022; mkdir -p /srv/shared/by-una/deep'",
  );
  await site.operator.converge(
    module("shared", {
      files: [
        { path: "/srv/shared/root/deep/file", content: "" },
        { path: "/srv/shared/una/deep/file", content: "", owner: "una" },
        { path: "/srv/shared/vic/deep/file", content: "", owner: "vic" },
        { path: "/srv/shared/declared/deep/file", content: "" },
      ],
      directories: [
        { path: "/srv/shared/declared/deep" },
        { path: "/srv/shared/plain", mode: "0755" },
        { path: "/srv/team", mode: "2775", group: "crew" },
        { path: "/srv/team/inner" },
      ],
    }),
  );
  const made = (name: string) => access(`/srv/shared/${name}`, `/srv/shared/${name}/deep`);
  expect(await made("una")).toBe(await made("by-una"));
  for (const name of ["root", "vic", "declared"]) expect(await made(name), name).toBe(await made("by-root"));
  expect(await access("/srv/shared/root/deep/file", "/srv/shared/plain", "/srv/team/inner")).toBe(
    "root:crew 644\nroot:crew 755\nroot:crew 2755",
  );
  await expectSettled(site.operator);
});

test("a home that changes is made for its user, whose declared keys move with it", async () => {
  const { lab, host, operator } = site;
  const [key, other] = [loginKey(lab, host), loginKey(lab, host)];
  await host.run("su wim -c 'mkdir ~/.ssh; cat >~/.ssh/authorized_keys'", key.line + other.line);
  const wim = (home: string, more = {}) =>
    module("wim", { users: [{ name: "wim", home, sshAuthorizedKeys: [key.line] }], ...more });
  await operator.converge(wim("/home/wim"));

  exited(1, await operator.apply(wim("/srv/wim", { commands: [{ name: "fail", run: ["false"] }] })));
  expect([await host.run("echo ~wim"), await host.exists("/srv/wim")]).toEqual(["/home/wim", false]);

  const files = [{ path: "/srv/wim/.config/a.conf", content: "", owner: "wim", validate: ["true"] }];
  const moved = await operator.converge(wim("/srv/wim", { files }));
  expect(moved.json.warnings.join()).toContain("the other keys in /home/wim/.ssh/authorized_keys no longer");
  const session = await key.logIn("wim", "pwd; touch new .config/new; stat -c '%U:%G %a' .");
  expect([session.stdout, session.stderr]).toEqual([
    "/srv/wim\nwim:wim 700\n",
    expect.not.stringContaining("touch"),
  ]);
  expect(await host.read("/home/wim/.ssh/authorized_keys")).toBe(other.line);
  await expectSettled(operator);
});
