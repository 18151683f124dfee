import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost } from "../support/lived-in.ts";
import { exited } from "../support/operator.ts";

const site = livedInHost();

const edit = (path: string) => module("edit", { edits: [{ path, format: "env", set: { ADDED: "1" } }] });

test("a file that is a mount point is written in place, with a warning, and given back", async () => {
  const { host, operator } = site;
  await host.write("/srv/behind", "THEIRS=1\n");
  await host.run("mkdir /etc/mounted; touch /etc/mounted/env; mount --bind /srv/behind /etc/mounted/env");
  const { json } = await operator.converge(edit("/etc/mounted/env"));
  expect(json.warnings).toEqual([expect.stringContaining("not atomic")]);
  expect(await host.read("/srv/behind")).toBe("THEIRS=1\nADDED=1\n");
  expect(await host.run("ls -A /etc/mounted")).toBe("env");
  await operator.releaseAll();
  expect(await host.read("/srv/behind")).toBe("THEIRS=1\n");
});

test("an edit keeps the owner, the mode, the ACL and the extended attributes", async () => {
  const { host, operator } = site;
  await host.write("/etc/guarded", "THEIRS=1\n", 0o640);
  await host.run(
    "cd /etc; chown daemon:adm guarded; setfacl -m u:nobody:r guarded; setfattr -n user.k -v v guarded",
  );
  const access = () => host.run("cd /etc; getfacl guarded; getfattr -d guarded");
  const before = await access();
  expect(before).toMatch(/user:nobody:r--[^]*user\.k="v"/);
  await operator.converge(edit("/etc/guarded"));
  expect(await host.read("/etc/guarded")).toContain("ADDED=1");
  expect(await access()).toBe(before);
});

test("a disk that is really full leaves the old bytes, and the next apply goes through", async () => {
  const { host, operator } = site;
  await host.run(
    "mkdir /etc/small; mount -t tmpfs -o size=16k tmpfs /etc/small; echo THEIRS=1 >/etc/small/env",
  );
  await host.attempt("cat /dev/zero >/etc/small/filler");
  expect(exited(1, await operator.apply(edit("/etc/small/env"))).why("edit")).toContain("the disk is full");
  expect(await host.run("cat /etc/small/env; ls -A /etc/small")).toBe("THEIRS=1\nenv\nfiller");
  await host.run("rm /etc/small/filler");
  await operator.converge(edit("/etc/small/env"));
});

test("a link that a user planted never leads root to a file which is not that user's", async () => {
  const { host, operator } = site;
  await host.write("/etc/private/env", "ROOTS=1\n");
  await host.run(
    "install -d -o nobody /srv/theirs; setpriv --reuid nobody ln -s /etc/private /srv/theirs/conf",
  );
  expect(exited(3, await operator.apply(edit("/srv/theirs/conf/env"))).why("edit")).toMatch(/^UnsafeLink/);
  expect(await host.read("/etc/private/env")).toBe("ROOTS=1\n");
});
