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
  await site.host.run("id ada || useradd -m -p '*' ada; usermod -G sudo,adm ada; rm -rf ~ada/.ssh");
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

test("a user who is made absent leaves no declared key in its home for a namesake", async () => {
  await authorize(key.line);
  await site.operator.converge(ada({ groups: ["sudo"], sshAuthorizedKeys: [key.line] }));
  await site.operator.converge(ada({ state: "absent" }), "--take");
  expect(await site.host.read(KEYS)).toBe("");
  await site.host.run("rm -r /home/ada");
});
