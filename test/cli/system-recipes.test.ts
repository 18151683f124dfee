// test/lab/recipes/ has the real programs judge these recipes.
import { expect, test } from "vitest";
import { module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n";
const REPOSITORY = { name: "vendor", url: "https://example.org/packages", key: KEY };
const JOB = { name: "job", command: ["true"], schedule: "daily" };

const GOOD = {
  admins: { admins: [{ name: "ann", keys: [] }] },
  "apt-repository": REPOSITORY,
  "dnf-repository": REPOSITORY,
  hostname: { name: "web-1" },
  "kernel-module": { name: "no-such-module", options: { debug: 1 } },
  locale: { name: "de_DE.UTF-8" },
  mount: { path: "/srv/my data", device: "UUID=1234", options: ["noatime"] },
  "scheduled-job": JOB,
  swap: { sizeMB: 64 },
  timezone: { name: "UTC" },
  "unattended-upgrades": { reboot: true },
};

const using = (name, recipe, values) =>
  module(name, { use: [{ recipe: `std/${recipe}`, with: { ...GOOD[recipe], ...values } }] });

test.each([
  ["debian\nVERSION_CODENAME=bookworm", ["dnf-repository"], "/etc/default/locale"],
  ["rocky\nID_LIKE=rhel", ["apt-repository"], "/etc/locale.conf"],
  ["arch", ["apt-repository", "dnf-repository", "locale", "unattended-upgrades"], undefined],
])(
  "an image of %j gets the recipes that suit it, runs no command, and is given back",
  async (id, refused, locale) => {
    const machine = new Machine({
      "/etc/os-release": `ID=${id}\n`,
      "/etc/fstab": "LABEL=root / ext4 defaults 0 1",
    });
    const found = machine.snapshot();
    const names = Object.keys(GOOD);
    const applied = await machine.apply(names.map((name) => using(name, name)));
    expect(statesOf(applied)).toEqual(
      Object.fromEntries(names.map((name) => [name, refused.includes(name) ? "Blocked" : "Ready"])),
    );
    const commands = applied.json.changes.filter(({ resource }) => resource.startsWith("command:"));
    expect(new Set(commands.map(({ skipped }) => skipped))).toEqual(new Set([true]));
    if (locale) expect(machine.read(locale)).toBe("LANG=de_DE.UTF-8\n");
    expect(machine.read("/etc/fstab")).toContain(
      String.raw`UUID=1234 /srv/my\040data auto noatime,nofail,x-systemd.before=local-fs.target 0 2`,
    );
    expect((await machine.json("release", ...names)).code).toBe(0);
    expect(machine.snapshot()).toEqual(found);
  },
);

test.each([
  ["admins", { admins: [{ name: "ALL", keys: [] }] }],
  ["admins", { admins: [{ name: 'a" ALL=(ALL) ALL #', keys: [] }] }],
  ["apt-repository", { url: "https://example.org\nTrusted: yes" }],
  ["apt-repository", { name: "../preferences" }],
  ["dnf-repository", { url: "https://example.org\ngpgcheck=0" }],
  ["hostname", { name: "web\n" }],
  ["kernel-module", { options: { a: "1\ninstall x /bin/sh" } }],
  ["mount", { device: "tmpfs\n/dev/sda" }],
  ["mount", { path: "/srv/../etc" }],
  ["mount", { options: ["ro 0 0"] }],
  ["scheduled-job", { schedule: "daily\nUnit=reboot.target" }],
  ["scheduled-job", { command: ["+/bin/true"] }],
  ["timezone", { name: "Europe/../../../../etc/shadow" }],
  ["unattended-upgrades", { exclude: ['a"; APT::Get::AllowUnauthenticated "1'] }],
])("std/%s writes nothing for %j", async (recipe, values) => {
  const id = recipe === "dnf-repository" ? "fedora" : "debian\nVERSION_CODENAME=bookworm";
  const machine = new Machine({ "/etc/os-release": `ID=${id}\n` });
  const found = machine.snapshot();
  const { code, output } = await machine.apply(using("m", recipe, values));
  expect([2, 3], output).toContain(code);
  expect(machine.snapshot()).toEqual(found);
});
