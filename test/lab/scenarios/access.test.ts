// Who can log in, and with what rights, as the real sshd sees it.
import { beforeEach, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost } from "../support/lived-in.ts";
import { loginKey } from "../support/login.ts";
import { exited, expectSettled } from "../support/operator.ts";

const site = livedInHost();
const KEYS = "/home/ada/.ssh/authorized_keys";
const FORCED = 'restrict,command="echo \\"only ssh-rsa this\\""';

let key: ReturnType<typeof loginKey>;
let other: ReturnType<typeof loginKey>;
/** The key's type and blob. */
let bare: string;

beforeEach(async () => {
  [key, other] = [loginKey(site.lab, site.host), loginKey(site.lab, site.host)];
  bare = key.line.split(" ").slice(0, 2).join(" ");
  await site.host.run(
    "id ada || useradd -m -p '*' ada; usermod -g ada -G sudo,adm ada; chmod 755 ~ada; rm -rf ~ada/.ssh",
  );
});

const authorize = (text: string, file = KEYS) =>
  site.host.run(`su ada -c 'mkdir -p ~/.ssh; cat >${file}'`, text);
const ada = (more: object, name = "ada") => module(name, { users: [{ name: "ada", ...more }] });
const keyed = (...sshAuthorizedKeys: string[]) => ada({ sshAuthorizedKeys });

async function access(by = key, command = "echo shell"): Promise<string> {
  const { code, stdout, stderr } = await by.logIn("ada", command);
  return code === 255 && stderr.includes("Permission denied") ? "denied" : stdout.trim();
}

test("a key that is authorized with other options is found, restricted by a take, and given back", async () => {
  const { host, operator } = site;
  const theirs = `${bare} laptop\r\n${other.line}  ${bare.replace(" ", "\t")}\nno-pty ${bare} again\n`;
  await authorize(theirs);
  const fingerprint = await host.run("ssh-keygen -lf - | cut -d' ' -f2", key.line);
  expect(exited(3, await operator.apply(keyed(`${FORCED} ${bare} backup`))).why("ada")).toBe(
    `Found: found the key ${fingerprint} with other options in ${KEYS} already there, and different`,
  );
  expect(await host.read(KEYS)).toBe(theirs);

  exited(0, await operator.run("take", "ada"));
  expect([await access(), await access(other)]).toEqual(["only ssh-rsa this", "shell"]);
  await expectSettled(operator);

  await operator.converge(keyed(`command="echo another" ${bare}`));
  expect(await access()).toBe("another");
  await operator.releaseAll();
  expect(await host.read(KEYS)).toBe(theirs);
});

test("a key that was there first takes the options of a later declaration, and losing them is drift", async () => {
  const { host, operator } = site;
  await authorize(`${bare} laptop\n`);
  await operator.converge(keyed(`${bare} another comment`));
  expect(await host.read(KEYS)).toBe(`${bare} laptop\n`);
  await operator.converge(keyed(`${FORCED} ${bare}`));
  expect(await access()).toBe("only ssh-rsa this");

  await authorize(`${bare} mine now\n`);
  expect(exited(3, await operator.run("status")).states.ada).toBe("Drifted");
  exited(0, await operator.run("force", "ada"));
  expect(await access()).toBe("only ssh-rsa this");
  await operator.releaseAll();
  expect(await host.read(KEYS)).toBe(`${bare} laptop\n`);
});

test("a key and a membership that were there first are revoked when they leave the list, until a rollback", async () => {
  const { host, operator } = site;
  await authorize(`${key.line}${other.line}${bare} twice\r\n`);
  await authorize(key.line, `${KEYS}2`);
  await operator.converge(ada({ groups: ["sudo"], sshAuthorizedKeys: [key.line] }));

  const plan = await operator.plan(ada({}));
  expect(plan.json.changes.flatMap(({ notes }: any) => notes).join()).toContain("remove the key SHA256:");
  await operator.converge(ada({}));
  expect([await access(), await access(other, "id -Gn")]).toEqual(["denied", "ada adm"]);
  expect(await host.run(`cat /var/lib/lightfoot/saved/*${KEYS}`)).toContain(`${bare} twice`);
  await expectSettled(operator);

  exited(0, await operator.run("rollback"));
  expect(await access(key, "id -Gn")).toBe("ada adm sudo");
});

test("they are revoked with the user's whole entry, once no module declares them, and not by a failed apply", async () => {
  const { operator } = site;
  await authorize(key.line + other.line);
  const granting = (name: string) => ada({ groups: ["sudo"], sshAuthorizedKeys: [`${bare} ${name}`] }, name);
  await operator.converge([granting("a"), granting("b")]);
  await operator.converge(module("a", {}));
  expect(await access(key, "id -Gn")).toBe("ada adm sudo");

  exited(1, await operator.apply(module("b", { commands: [{ name: "fail", run: ["false"] }] })));
  expect(await access(key, "id -Gn")).toBe("ada adm sudo");
  await operator.converge(module("b", {}));
  expect([await access(), await access(other, "id -Gn")]).toEqual(["denied", "ada adm"]);
});

test("a key that was taken over is revoked whole, and its unrestricted line does not return", async () => {
  await authorize(key.line);
  await site.operator.converge(keyed(`${FORCED} ${bare}`), "--take");
  await site.operator.converge(keyed());
  expect(await access()).toBe("denied");
});

test("a release leaves the access that was there first and says so, and a prune revokes it once approved", async () => {
  const { operator } = site;
  await authorize(key.line);
  const granting = ada({ groups: ["sudo"], sshAuthorizedKeys: [key.line, other.line] });
  await operator.converge(granting);
  const released = exited(0, await operator.run("release", "ada"));
  expect([await access(key, "id -Gn"), await access(other)]).toEqual(["ada adm sudo", "denied"]);
  expect(released.json.staying.map(({ what }: any) => what)).toEqual([
    "user ada",
    "the membership of user ada in sudo",
    expect.stringMatching(/^the key SHA256:/),
  ]);

  await operator.converge(granting);
  const waiting = exited(3, await operator.apply(module("else", {}), "--prune"));
  expect([waiting.states.ada, waiting.json.level, await access()]).toEqual([
    "AwaitingApproval",
    "cutover",
    "shell",
  ]);
  await operator.converge(module("else", {}), "--prune", "--approve", waiting.json.approval);
  expect([await access(), await site.host.run("id -Gn ada")]).toEqual(["denied", "ada adm"]);
});

test("a release revokes a key that was added, whatever its options are now, and saves the file", async () => {
  const { host, operator } = site;
  await authorize(other.line);
  await operator.converge(keyed(key.line, other.line));
  await host.run(`sed -i 's/^/no-pty /' ${KEYS}`);
  exited(0, await operator.run("release", "ada"));
  expect([await access(), await access(other)]).toEqual(["denied", "shell"]);
  expect(await host.run(`cat /var/lib/lightfoot/saved/*${KEYS}`)).toContain(`no-pty ${bare}`);
});

test("a copy in authorized_keys2 is revoked too, also one that an apply has seen since", async () => {
  const { host, operator } = site;
  await operator.converge(keyed(key.line, other.line));
  await host.run(`cp -p ${KEYS} ${KEYS}2; sed -i '1s/^/no-pty /' ${KEYS}2`);
  await operator.converge(keyed(other.line));
  expect([await access(), await access(other)]).toEqual(["denied", "shell"]);
  exited(0, await operator.run("release", "ada"));
  expect(await access(other)).toBe("denied");
});

test("keys are blocked where sshd reads another file, and so is revoking one that stands there", async () => {
  const { host, operator } = site;
  const conf = "/etc/ssh/sshd_config.d/keys.conf";
  const reading = (files: string) =>
    module("sshd", { files: [{ path: conf, content: `AuthorizedKeysFile ${files}\n` }] });
  await operator.converge(reading("/etc/ssh/keys/%u"));
  expect((await operator.apply(keyed(key.line))).why("ada")).toMatch(/^Shadowed: .*keys\.conf/);
  await operator.converge([reading("/etc/ssh/keys/%u .ssh/authorized_keys"), keyed(key.line)]);
  expect(await access()).toBe("shell");

  await host.run("mkdir -p /etc/ssh/keys; cat >/etc/ssh/keys/ada", key.line);
  expect((await operator.apply(keyed())).why("ada")).toMatch(/^Shadowed: .*\/etc\/ssh\/keys\/ada/);
  await host.run("rm -r /etc/ssh/keys");
  await operator.converge(keyed());
  expect(await access()).toBe("denied");
});

test("keys are blocked just where StrictModes refuses them", async () => {
  const { host, operator } = site;
  await authorize(other.line);
  await host.run("chmod 700 ~ada/.ssh");
  await operator.converge(keyed(key.line));
  for (const [change, state, login] of [
    ["chmod 775 ~ada", "Ready", "shell"],
    ["chgrp users ~ada", "Blocked", "denied"],
    ["chgrp ada ~ada; chmod 707 ~ada/.ssh", "Blocked", "denied"],
    ["chmod 700 ~ada/.ssh", "Ready", "shell"],
  ]) {
    await host.run(change!);
    expect([(await operator.run("status")).states.ada, await access()], change).toEqual([state, login]);
  }
});

test("a membership in the primary group is not revoked until that group changes", async () => {
  const { host, operator } = site;
  await host.run("usermod -g sudo -G adm ada");
  await operator.converge(ada({ groups: ["sudo"] }));
  expect((await operator.apply(ada({ groups: [] }))).why("ada")).toMatch(/^PrimaryGroup: /);
  await operator.converge(ada({ primaryGroup: "ada" }), "--take");
  expect(await host.run("id -Gn ada")).toBe("ada adm");
});

test.each([
  ["as it was", ""],
  ["with other options", `${FORCED} `],
])(
  "a release after a revocation and a rollback leaves what was there first, declared %s",
  async (_, options) => {
    const { host, operator } = site;
    await authorize(key.line);
    const granting = ada({ groups: ["sudo"], sshAuthorizedKeys: [options + key.line, other.line] });
    await operator.converge(granting, "--take");
    await operator.converge(ada({}));
    exited(0, await operator.run("rollback"));
    exited(0, await operator.run("release", "ada"));
    expect([await access(key, "id -Gn"), await host.read(KEYS)]).toEqual(["ada adm sudo", key.line]);

    await host.run(`gpasswd -d ada sudo; rm ${KEYS}`);
    await operator.converge(granting);
    exited(0, await operator.run("release", "ada"));
    expect([await access(), await host.run("id -Gn ada")]).toEqual(["denied", "ada adm"]);
  },
);

test("a user who is made absent leaves no declared key in its home for a namesake", async () => {
  await authorize(key.line);
  await site.operator.converge(ada({ groups: ["sudo"], sshAuthorizedKeys: [key.line] }));
  await site.operator.converge(ada({ state: "absent" }), "--take");
  expect(await site.host.read(KEYS)).toBe("");
  await site.host.run("rm -r /home/ada");
});
