// The std/ recipes for repositories and updates, with the real apt and dnf, and repositories that the host signs itself.
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { exited, expectSettled, Operator } from "../support/operator.ts";
import { installedDebs, publishDebs, publishRpms, serveDebianPackages } from "../support/packages.ts";
import { hostWithPrograms } from "../support/programs.ts";
import { snapshot } from "../support/snapshot.ts";

let lab: Lab;
let host: Host;
let operator: Operator;
let key: string;
let otherKey: string;

beforeAll(async () => {
  lab = await startLab();
  host = await hostWithPrograms(lab);
  operator = new Operator(host);
  await serveDebianPackages(host);
  await host.run(`
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends gpg gpg-agent dnf rpm createrepo-c
    for name in vendor other; do gpg --batch --passphrase '' --quick-generate-key $name@lab.test rsa2048 sign; done
    ln -s /srv/debs /srv/rpms /var/www/html; systemctl start nginx`);
  [key, otherKey] = await Promise.all(
    ["vendor", "other"].map((name) => host.run(`gpg --armor --export ${name}@lab.test`)),
  );
});
afterAll(() => lab.stop());

const use = (recipe: string, values: object) => [{ recipe: `std/${recipe}`, with: values }];

async function publishSigned(packages): Promise<void> {
  await publishDebs(host, packages);
  await host.run(String.raw`
    rm /etc/apt/sources.list.d/lab.list; cd /srv/debs
    list=main/binary-$(dpkg --print-architecture)/Packages
    install -Dm644 Packages dists/bookworm/$list; cd dists/bookworm
    printf 'Origin: Vendor\nCodename: bookworm\nDate: %s\nComponents: main\nSHA256:\n %s %s %s\n' \
      "$(date -Ru)" $(sha256sum <$list | cut -d' ' -f1) $(stat -c %s $list) $list |
      gpg --local-user vendor@lab.test --clearsign >InRelease`);
}

const vendor = (values = {}, more = {}) =>
  module("vendor", {
    use: use("apt-repository", { name: "vendor", url: "http://127.0.0.1/debs", key, ...values }),
    ...more,
  });

test("apt installs from a repository in the module that adds it, and refuses one with another key", async () => {
  await publishSigned(["tool", "db-15", "db-tools"].map((name) => ({ name })));
  const found = await snapshot(host);
  const packages = ["tool", "db-15", "db-tools"];

  const forged = await operator.apply(vendor({ key: otherKey }, { packages }));
  expect(forged.why("vendor")).toContain("is not signed");
  expect(await snapshot(host)).toEqual(found);

  await host.write("/etc/apt/sources.list.d/gone.list", "deb http://127.0.0.1/gone bookworm main\n");
  await operator.converge(vendor({ key: `${key.replaceAll("\n", "\r\n")}\r\n` }, { packages }));
  await host.run("rm /etc/apt/sources.list.d/gone.list");
  expect(await installedDebs(host, "tool")).toEqual({ tool: "1.0" });
  expect(await host.run("apt-cache policy")).toMatch(
    /o=Vendor[^]*file:\/srv\/debian|file:\/srv\/debian[^]*o=Vendor/,
  );
  await expectSettled(operator);

  expect((await operator.apply(vendor({ key: otherKey }, { packages }))).why("vendor")).toMatch(
    /^PackagesUnavailable: .*(sign|GPG)/,
  );
  await operator.releaseAll();
  expect(await host.run("apt-cache policy")).not.toContain("Vendor");
  expect(await snapshot(host)).toEqual(found);
});

test("unattended-upgrades takes what is declared, and a release turns it off again", async () => {
  // The lab masks these timers. This host's sources are all its own.
  await host.run(
    "systemctl unmask apt-daily.timer apt-daily-upgrade.timer; systemctl disable apt-daily.timer apt-daily-upgrade.timer",
  );
  await host.write(
    "/etc/apt/apt.conf.d/60theirs",
    'Unattended-Upgrade::Package-Blacklist { "db-tools"; };\n',
  );
  await publishSigned(["tool", "db-15", "db-tools"].map((name) => ({ name, version: "2.0" })));
  const periodic = () => host.run("apt-config dump APT::Periodic");
  const updates = (values) =>
    module("updates", { use: use("unattended-upgrades", { schedule: "2099-01-01", ...values }) });
  const wouldUpgrade = async () =>
    /Packages that will be upgraded: (.*)/.exec(
      await host.run("unattended-upgrade --dry-run --verbose 2>&1"),
    )?.[1];

  await operator.converge([vendor(), updates({})]);
  expect(await periodic()).toContain('Unattended-Upgrade "1"');
  expect(await host.run("systemctl list-timers apt-daily-upgrade.timer")).toContain("2099");
  expect(await wouldUpgrade()).toBeUndefined();
  await expectSettled(operator);

  const changed = await operator.converge(updates({ everything: true, exclude: ["db-1*", "too"] }));
  expect([changed.disruptions, await wouldUpgrade()]).toEqual([[], "tool"]);

  await operator.releaseAll();
  expect(await periodic()).toBe("");
  expect(await host.run("systemctl list-timers 'apt-*'")).toContain("0 timers");
});

test("dnf installs only what the repository's key has signed, and dnf-automatic reads its settings", async () => {
  const repository = (packages) =>
    module("vendor", {
      use: use("dnf-repository", { name: "vendor", url: "http://127.0.0.1/rpms", key }),
      packages,
    });
  expect(exited(3, await operator.plan(repository([]), "--exit-code")).why("vendor")).toContain(
    "Red Hat's family",
  );

  await host.run(
    "rm /etc/os-release; echo ID=fedora >/etc/os-release; mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever",
  );
  // Debian has dnf-automatic's code and settings, and not its units.
  const automatic = {
    "/usr/lib/systemd/system/dnf-automatic.service": "[Service]\nType=oneshot\nExecStart=/bin/true\n",
    "/usr/lib/systemd/system/dnf-automatic.timer":
      "[Timer]\nOnCalendar=6:00\n[Install]\nWantedBy=timers.target\n",
  };
  await publishRpms(host, [
    { name: "dnf-automatic", files: automatic },
    { name: "signed" },
    { name: "unsigned" },
  ]);
  await host.run(`
    mv /etc/yum.repos.d/lab.repo /run; cd /srv/rpms
    rpmsign --addsign --define '_gpg_name vendor@lab.test' --define '__gpg /usr/bin/gpg' noarch/{signed,dnf}-*
    createrepo_c --quiet .`);
  const found = await snapshot(host);

  expect((await operator.apply(repository(["unsigned"]))).why("vendor")).toMatch(
    /not signed|GPG check FAILED/,
  );
  const updates = module("updates", {
    needs: ["vendor"],
    use: use("unattended-upgrades", { schedule: "2099-01-01", exclude: ["kernel*", "db"] }),
  });
  await operator.converge([repository(["signed"]), updates], "--take");
  expect(await host.run("rpm --query signed")).toBe("signed-1.0-1.noarch");
  const read = `from dnf.automatic.main import AutomaticConfig as C; c = C("/etc/dnf/automatic.conf")
print(c.commands.apply_updates, c.commands.upgrade_type, c._parser.getValue("base", "excludepkgs"))`;
  expect(await host.run(["python3", "-c", read])).toBe("True security kernel*,db");
  expect(await host.run("systemctl list-timers dnf-automatic.timer")).toContain("2099");
  await expectSettled(operator);

  await operator.releaseAll();
  expect(await snapshot(host)).toEqual(found);
});
