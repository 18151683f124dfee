// Local repositories for a host's own apt and dnf.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { Host } from "./host.ts";
import { CACHE, script } from "./machine.ts";
import { execute, outputOf } from "./processes.ts";

const DEBS = "/srv/debs";
const RPMS = "/srv/rpms";

/** Gives apt some of Debian's real packages in place of its mirror, and no lists, as on a fresh cloud image. */
export async function serveDebianPackages(host: Host): Promise<void> {
  const argv = ["bash", script("fetch-packages.sh"), CACHE, host.suite];
  outputOf(argv, await execute(argv));
  const archive = execFileSync("tar", ["-cC", join(CACHE, `packages-${host.suite}`), "."], {
    maxBuffer: 2 ** 30,
  });
  await host.run(
    `mkdir -p /srv/debian; tar -xC /srv/debian; chmod -R a+rX /srv/debian
    rm -rf /var/lib/apt/lists/* /etc/apt/sources.list.d/*
    echo 'deb [trusted=yes] file:/srv/debian ./' >/etc/apt/sources.list`,
    archive,
  );
}

export interface Package {
  name: string;
  version?: string;
  /** More lines of its control file, or of its spec. */
  fields?: string;
  files?: Record<string, string>;
  /** Shell text for its scripts. */
  beforeInstall?: string;
  afterInstall?: string;
  beforeRemoval?: string;
}

/** A package whose service is started and restarted by its scripts, as Debian's are. */
export const daemonPackage = (name: string, more: Partial<Package> = {}): Package => ({
  name,
  afterInstall: `systemctl daemon-reload; systemctl enable ${name}; systemctl restart ${name}`,
  beforeRemoval: `case "$1" in remove|0) systemctl disable --now ${name};; esac`,
  ...more,
  files: {
    [`/usr/lib/systemd/system/${name}.service`]: `[Service]
ExecStart=/bin/sh -c 'cp /etc/${name}.conf /run/${name}.loaded; exec sleep infinity'
[Install]
WantedBy=multi-user.target
`,
    [`/etc/${name}.conf`]: "greeting=default\n",
    ...more.files,
  },
});

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const writing = (files: Record<string, string>, root: string) =>
  Object.entries(files)
    .map(([path, text]) => `printf %s ${quoted(text)} | install -Dm644 /dev/stdin ${root}${path}`)
    .join("\n");

/** Builds the packages on the host, and adds them to a repository that its apt has not read yet. */
export async function publishDebs(host: Host, packages: Package[]): Promise<void> {
  const builds = packages.map(
    ({ name, version = "1.0", fields = "", files = {}, beforeInstall, afterInstall, beforeRemoval }) => {
      const control = {
        "/control": `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: Lab <lab@lab.test>\nDescription: test\n${fields && `${fields}\n`}`,
        "/conffiles": Object.keys(files)
          .flatMap((path) => (path.startsWith("/etc/") ? `${path}\n` : []))
          .join(""),
        ...(beforeInstall && { "/preinst": `#!/bin/sh -e\n${beforeInstall}\n` }),
        ...(afterInstall && { "/postinst": `#!/bin/sh -e\n${afterInstall}\n` }),
        ...(beforeRemoval && { "/prerm": `#!/bin/sh -e\n${beforeRemoval}\n` }),
      };
      const deb = `${name}_${version}.deb`;
      return `tree=$(mktemp -d); chmod 755 $tree
      ${writing(files, "$tree")}
      ${writing(control, "$tree/DEBIAN")}
      find $tree/DEBIAN -name 'p*' -exec chmod 755 {} +
      dpkg-deb -Znone --build $tree ${deb} >/dev/null
      { dpkg-deb --field ${deb}
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' ${deb} $(stat -c %s ${deb}) $(sha256sum <${deb} | cut -d' ' -f1)
      } >>Packages`;
    },
  );
  const source = `echo 'deb [trusted=yes] file:${DEBS} ./' >/etc/apt/sources.list.d/lab.list`;
  await host.run(["bash", "-e"], [`mkdir -p ${DEBS}; cd ${DEBS}`, source, ...builds].join("\n"));
}

/** The same for dnf. The host needs rpm and createrepo-c. */
export async function publishRpms(host: Host, packages: Package[]): Promise<void> {
  const builds = packages.map(
    ({ name, version = "1.0", fields = "", files = {}, afterInstall, beforeRemoval }) => {
      const listed = Object.keys(files).map((path) =>
        path.startsWith("/etc/") ? `%config(noreplace) ${path}` : path,
      );
      // rpm's database does not know Debian's /bin/sh, so the scripts are run from Lua.
      const section = (title: string, text?: string) =>
        text
          ? `%${title} -p <lua>\nrpm.execute("/bin/sh", "-c", [[${text}]], "sh", tostring(math.floor(arg[2])))`
          : "";
      const spec = `Name: ${name}\nVersion: ${version}\nRelease: 1\nSummary: test\nLicense: MIT\nBuildArch: noarch\nAutoReq: no
${fields}\n%description\ntest\n%install\n${Object.keys(files).length > 0 ? "cp -a /run/tree/. %{buildroot}" : ""}
${section("post", afterInstall)}\n${section("preun", beforeRemoval)}\n%files\n${listed.join("\n")}\n`;
      return `rm -rf /run/tree
      ${writing(files, "/run/tree")}
      ${writing({ "/package.spec": spec }, "/run")}
      rpmbuild --quiet -bb --define '_rpmdir ${RPMS}' --define '__os_install_post %{nil}' /run/package.spec`;
    },
  );
  const repository = { "/lab.repo": `[lab]\nname=lab\nbaseurl=file://${RPMS}\ngpgcheck=0\n` };
  const lines = [...builds, `createrepo_c --quiet ${RPMS}`, writing(repository, "/etc/yum.repos.d")];
  await host.run(["bash", "-e"], lines.join("\n"));
}

/** By name: the version of each that dpkg has whole. */
export async function installedDebs(host: Host, ...names: string[]): Promise<Record<string, string>> {
  const format = "${db:Status-Status} ${Package} ${Version}\n";
  const { stdout } = await host.attempt(["dpkg-query", "-Wf", format, ...names]);
  return Object.fromEntries(
    Array.from(stdout.matchAll(/^installed (\S+) (\S+)$/gm), ([, name, version]) => [name, version]),
  );
}

export const changesOf = ({ json }: { json: any }): string[] =>
  json.changes.map(({ action, resource }: any) => `${action} ${resource}`);

export const alsoOf = ({ json }: { json: any }): string[] =>
  json.changes
    .flatMap(({ also = [] }: any) => also.map(({ action, name }: any) => `${action} ${name}`))
    .toSorted();
