// What counts as overriding a value, and what does not. The lab checks the order of the files against the real readers.
import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const UNIT = "/etc/systemd/system/app.service";
const PG = "/etc/postgresql/15/main";
const HBA = `${PG}/pg_hba.conf`;
const hba = (found, line, more) => [{ [HBA]: `${found}\n` }, { path: HBA, lines: [line], ...more }];

async function statusOf(files, edit) {
  const machine = new Machine(files);
  const before = machine.snapshot();
  const [status] = (await machine.apply(module("app", { onFound: "take", edits: [edit] }))).json.modules;
  if (status.state !== "Ready") expect(machine.snapshot()).toEqual(before);
  return status;
}

test.each([
  [
    "the same value",
    { "/etc/default/grub": "", "/etc/default/grub.d/a.cfg": "A='1'\n" },
    { path: "/etc/default/grub", set: { A: 1 } },
  ],
  [
    "another item of a list",
    { [UNIT]: "[Service]\n", [`${UNIT}.d/a.conf`]: "[Service]\nExecStartPre=/b\n" },
    { path: UNIT, set: { Service: { ExecStartPre: "/a" } } },
  ],
  [
    "another program's group",
    { "/etc/my.cnf": "[mysqld]\nport=1\n[client]\nport=2\n" },
    { path: "/etc/my.cnf", set: { mysqld: { port: 3 } } },
  ],
  [
    "one folder's section",
    { "/etc/php.ini": "[PHP]\n[PATH=/srv]\nprecision=2\n" },
    { path: "/etc/php.ini", set: { PHP: { precision: 3 } } },
  ],
  [
    "an include above the key",
    { [`${PG}/postgresql.conf`]: "include 'a.conf'\n", [`${PG}/a.conf`]: "port = 1\n" },
    { path: `${PG}/postgresql.conf`, set: { port: 2 } },
  ],
  [
    "an exception above a wider reject",
    ...hba("host app app 10.0.0.5/32 md5", "host all all 0.0.0.0/0 reject"),
  ],
  ["a rule for all but replication", ...hba("host all all all reject", "host replication r 10.0.0.0/8 md5")],
  ["a rule for another network", ...hba("host all all fd00::/16 md5", "host all bob fd01::1/128 reject")],
  [
    "an overlap that was placed",
    ...hba("host all all 10.0.0.1/32 md5", "host all bob all reject", { after: "^host" }),
  ],
])("%s shadows nothing", async (_, files, edit) => {
  expect(await statusOf(files, edit)).toMatchObject({ state: "Ready" });
});

test.each([
  [`by ${HBA}:1`, ...hba("host all all 10.0.0.0 255.0.0.0 md5", "hostssl app a,b 10.1.0.0/16 trust")],
  [`by ${HBA}:2`, ...hba("# why\r\nlocal all all peer\r", 'local all "bob" reject')],
  [
    "does not include it",
    { [`${PG}/postgresql.conf`]: "#include_dir = 'conf.d'\n" },
    { path: `${PG}/conf.d/a.conf`, set: { port: 2 } },
  ],
  [
    `by ${UNIT}, which is read in its place`,
    { [UNIT]: "[Service]\n" },
    { path: "/usr/lib/systemd/system/app.service", set: { Service: { Nice: 1 } } },
  ],
  [
    "by /usr/lib/systemd/journald.conf.d/a.conf:2",
    { "/usr/lib/systemd/journald.conf.d/a.conf": "[Journal]\nStorage=none\n" },
    { path: "/etc/systemd/journald.conf", block: "[Journal]\nStorage=auto\n" },
  ],
  [
    "by /etc/my.cnf:4",
    { "/etc/my.cnf": "[mysqld]\nskip-networking\n[server]\nnetworking\n" },
    { path: "/etc/my.cnf", set: { mysqld: { "skip-networking": null } } },
  ],
])("Shadowed: %s", async (place, files, edit) => {
  expect(await statusOf(files, edit)).toMatchObject({
    reason: "Shadowed",
    message: expect.stringContaining(place),
  });
});

test("a file that includes itself is refused", async () => {
  const path = "/etc/redis/redis.conf";
  const status = await statusOf({ [path]: `include ${path}\ninclude ${path}\n` }, { path, set: { port: 1 } });
  expect(status).toMatchObject({ reason: "Unparsable", message: expect.stringContaining("includes itself") });
});
