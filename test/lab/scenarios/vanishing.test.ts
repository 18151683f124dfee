// Files that go by nobody's edit: a boot clears them, or their disk is not mounted.
import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { containerField, idleContainer, livedInHost } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();

test("what a boot clears is made again, and what a person then deletes is drift", async () => {
  const { host, operator } = site;
  await host.write("/etc/tmpfiles.d/theirs.conf", "f /run/theirs.env 0644 - - - MODE=theirs\\n\n");
  await host.run("systemd-tmpfiles --create /etc/tmpfiles.d/theirs.conf");
  const volumes = ["/run/app/token:/etc/token:ro"];
  const app = module("app", {
    files: [
      { path: "/run/app/token", content: "one\n" },
      { path: "/dev/shm/cache.conf", content: "size 1\n" },
    ],
    directories: [{ path: "/var/run/app/sockets", mode: "0700" }],
    edits: [{ path: "/run/theirs.env", format: "env", set: { MODE: "ours", ADDED: "1" } }],
    containers: [
      idleContainer("by-us", { volumes }),
      idleContainer("by-docker", { volumes, restart: "always" }),
      idleContainer("fails-at-boot", {
        volumes: ["/run/app/token:/etc/hostname:ro", ...volumes],
        restart: "always",
      }),
    ],
  });
  await operator.converge(app, "--take");

  await host.reboot();
  await host.run("docker start their-no their-on-failure");
  expect(await host.run("cat /run/theirs.env; ls /dev/shm")).toBe("MODE=theirs");
  succeeded(await operator.run("apply"));
  for (const name of ["by-us", "by-docker", "fails-at-boot"]) {
    expect(await containerField(host, name, ".State.Running")).toBe("true");
    expect(await host.run(["docker", "exec", name, "cat", "/etc/token"])).toBe("one");
  }
  expect(await host.run("cat /run/theirs.env /dev/shm/cache.conf; stat -c %a /run/app/sockets")).toBe(
    "MODE=ours\nADDED=1\nsize 1\n700",
  );
  await expectSettled(operator);

  await host.run("rm /dev/shm/cache.conf");
  expect(exited(3, await operator.run("apply")).states).toEqual({ app: "Drifted" });
  expect(await host.exists("/dev/shm/cache.conf")).toBe(false);
  await operator.releaseAll();
  expect(await host.read("/run/theirs.env")).toBe("MODE=theirs\n");
});

test("a release while the disk of its files is not mounted keeps what they held, and says where", async () => {
  const { host, operator } = site;
  await host.write("/srv/disk/app.env", "OTHER=1\nPOOL=their-size\nGONE=their-flag\n");
  await host.write("/srv/disk/app.json", '{ "cache": { "size": "their-cache" } }\n');
  await host.write("/srv/disk/whole.conf", "their whole file\n");
  await host.run("ln -s their-target /srv/disk/current; mkdir /mnt/data; mount --bind /srv/disk /mnt/data");
  const data = module("data", {
    edits: [
      { path: "/mnt/data/app.env", format: "env", set: { POOL: "ours" }, remove: ["GONE"] },
      { path: "/mnt/data/app.json", set: { cache: { size: "ours" } } },
    ],
    files: [{ path: "/mnt/data/whole.conf", content: "ours\n" }],
    links: [{ path: "/mnt/data/current", target: "our-target" }],
  });
  await operator.converge(data, "--take");
  await host.run("umount /mnt/data");

  const warnings = succeeded(await operator.run("release", "data")).json.warnings.join("\n");
  const named = warnings.match(/\/var\/lib\/lightfoot\/abandoned\/\S+/g);
  const kept = await host.run(["cat", ...named]);
  for (const original of ["POOL=their-size", "GONE=their-flag", "their-cache", "their whole file"])
    expect(kept).toContain(original);
  expect(warnings).toContain("a link to their-target");
  expect(await host.run("ls -A /mnt/data")).toBe("");
});
