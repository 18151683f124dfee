// No kernel boots here. At each boot a unit covers /proc/cmdline with what the boot loader's settings say.
// grub-mkconfig is the real one, with a grub-probe that needs no disk. grubby and rpm-ostree are stand-ins.
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { exited, expectSettled, Operator } from "../support/operator.ts";
import { serveDebianPackages } from "../support/packages.ts";
import { installUnits } from "../support/systemd.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

const DROP_IN = "/etc/default/grub.d/zz-lightfoot.cfg";
const GRUB_PROBE = `#!/bin/sh
case "$*" in *target=device*) echo /dev/lab;; *target=fs\\ *|*target=fs) echo ext2;; *uuid*) exit 1;; esac
`;
const LOAD_KERNEL = `#!/bin/sh -e
[ -e /boot/deaf ] || sed -n 's/^\\s*linux\\s*//p' /boot/grub/grub.cfg | head -1 >/boot/cmdline
mount --bind /boot/cmdline /proc/cmdline
`;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
  await serveDebianPackages(host);
  await host.run(
    "apt-get update; apt-get install -y grub2-common; systemctl disable --now docker.socket docker containerd nginx",
  );
});
afterAll(() => lab.stop());

const kernel = (...kernelArguments: string[]) => module("kernel", { kernelArguments });
const menu = () => host.run("sed -n 's/^\\s*linux.* ro //p' /boot/grub/grub.cfg | head -1");
const untilStatus = (words: RegExp) =>
  expect
    .poll(async () => (await operator.run("status")).why("kernel"), { timeout: 120_000, interval: 500 })
    .toMatch(words);

test("with no boot loader that it knows, the module is Blocked", async () => {
  expect(exited(3, await operator.apply(kernel("nosmt"))).why("kernel")).toMatch(/^UnknownBootLoader/);
});

test("through GRUB, only an argument that the running kernel lacks needs a reboot", async () => {
  await host.write("/usr/sbin/grub-probe", GRUB_PROBE, 0o755);
  await host.write("/usr/local/bin/load-kernel", LOAD_KERNEL, 0o755);
  await host.write("/etc/default/grub", 'GRUB_CMDLINE_LINUX="theirs=1"\n');
  await installUnits(host, {
    "load-kernel.service":
      "[Unit]\nBefore=multi-user.target\n[Service]\nType=oneshot\nExecStart=/usr/local/bin/load-kernel\n[Install]\nWantedBy=multi-user.target\n",
  });
  await host.run(`mkdir -p /boot/grub; echo >/boot/vmlinuz-6.1.0; update-grub; systemctl enable --now load-kernel
    echo ' typed=by-hand' >>/boot/cmdline`);

  expect((await operator.converge(kernel("theirs=1"))).json.changes).toEqual([]);
  expect((await operator.converge(kernel("theirs=1", "typed=by-hand"))).json.level).toBe("none");
  expect(await menu()).toBe("theirs=1 typed=by-hand");
  expect((await operator.plan(kernel())).json.staying).toMatchObject([{ what: "kernel argument theirs=1" }]);

  const waiting = exited(3, await operator.apply(kernel("theirs=1", "typed=by-hand", "z=(1,2)", "nosmt")));
  expect([waiting.json.level, waiting.disruptions]).toEqual([
    "cutover",
    expect.arrayContaining(["reboot machine"]),
  ]);
  expect(await host.read(DROP_IN)).not.toContain("nosmt");
  await operator.run("apply", "--approve", waiting.json.approval);
  await host.waitForBoot();
  await untilStatus(/^AsDeclared/);
  expect(await host.read("/proc/cmdline")).toContain("theirs=1 typed=by-hand z=(1,2) nosmt");
  await expectSettled(operator);

  await operator.run("release", "kernel", "--allow", "cutover");
  await host.waitForBoot();
  await untilStatus(/^undefined/);
  expect([await menu(), await host.exists(DROP_IN)]).toEqual(["theirs=1", false]);
});

test("an argument that the booted kernel did not get is taken back", async () => {
  await host.write("/boot/deaf", "");
  await operator.apply(kernel("nosmt"), "--allow", "cutover");
  await host.waitForBoot();
  await untilStatus(/^ArgumentsIgnored/);
  expect([await menu(), await host.exists(DROP_IN)]).toEqual(["theirs=1", false]);
  exited(0, await operator.run("release", "kernel"));
});

/** Like the real one, it drops each argument that has the key of one it is given. */
const GRUBBY = `#!/bin/bash
read -ra args </boot/args
[ "$1" = --info=DEFAULT ] && exec echo "args=\\"\${args[*]}\\""
for option in "\${@:2}"; do
  for given in \${option#*=}; do args=($(printf '%s\\n' "\${args[@]}" | grep -v "^\${given%%=*}\\(=\\|$\\)")); done
  case $option in --args=*) args+=(\${option#*=});; esac
done
echo "\${args[*]}" >/boot/args
`;
const RPM_OSTREE = `#!/bin/bash
[ $# = 1 ] && exec cat /boot/args
for option in "\${@:2}"; do
  case $option in --append=*) sed -i "s/$/ \${option#*=}/" /boot/args;; --delete=*) sed -i "s/ \${option#*=}//" /boot/args;; esac
done
`;

test.each([
  ["grubby", GRUBBY, "/usr/sbin/grubby"],
  ["rpm-ostree", RPM_OSTREE, "/run/ostree-booted"],
])(
  "through a stand-in for %s, an argument comes and goes beside another of its key",
  async (name, text, sign) => {
    await host.write(`/usr/sbin/${name}`, text, 0o755);
    await host.run(
      `touch ${sign}; echo 'ro console=tty0' >/boot/args; echo 'ro console=tty0 console=ttyS0' >/boot/cmdline`,
    );
    await operator.converge(kernel("console=ttyS0"));
    expect([await host.read("/boot/args"), await host.exists(DROP_IN)]).toEqual([
      "ro console=tty0 console=ttyS0\n",
      false,
    ]);
    await host.write("/boot/cmdline", "ro console=tty0");
    expect(exited(3, await operator.run("status")).why("kernel")).toContain("must reboot the machine");
    await operator.releaseAll();
    expect(await host.read("/boot/args")).toBe("ro console=tty0\n");
  },
);
