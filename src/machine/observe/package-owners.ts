// Asks dpkg and rpm which packages own the files under /etc, the units, and the programs that are running.
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed, typeAt, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { nameOf } from "#model/paths.ts";
import type { CommandResult, Commands } from "../host/commands.ts";
import type { PackageFiles } from "../primitives/input.ts";

const TIMEOUT_MS = 60_000;
const RPM_DATABASES = ["/var/lib/rpm", "/usr/lib/sysimage/rpm"];
/** The configuration files that packages' scripts made with ucf, of which dpkg knows nothing. */
const UCF_REGISTRY = "/var/lib/ucf/registry";

export interface Wanted {
  programs: string[];
  /** Units and entries of /etc. dpkg is asked about all of these at once, but rpm would be slow to list them. */
  others: string[];
}

interface Row {
  name: string;
  source: string;
  path: string;
}

/**
 * Starts what can be asked before the services are known, and gives the function that finishes. That gives nothing on a
 * machine with neither database, and throws a Failure if one does not answer.
 */
export function beginPackageQuery(
  commands: Commands,
  disk: Disk,
): (wanted: Wanted) => Promise<PackageFiles[]> {
  const hasDpkg = (disk.outline("/var/lib/dpkg/status").size ?? 0) > 0;
  const hasRpm =
    typeAt(disk, followed(disk, "/usr/bin/rpm")) === "file" &&
    RPM_DATABASES.some((folder) => disk.list(folder).length > 0);
  const dpkgRows = hasDpkg ? beginDpkg(commands, disk) : undefined;
  return async (wanted) => {
    const rows = await Promise.all([dpkgRows?.(wanted) ?? [], hasRpm ? askRpm(commands, disk, wanted) : []]);
    return Array.from(
      groupBy(rows.flat(), ({ name }) => name),
      ([name, own]) => ({ name, source: own[0]!.source, paths: own.map(({ path }) => path) }),
    );
  };
}

function beginDpkg(commands: Commands, disk: Disk): (wanted: Wanted) => Promise<Row[]> {
  const patterns = ["/etc/*", "*/systemd/system/*.service", "*bin/*", "/usr/libexec/*"];
  const searching = run(commands, ["dpkg-query", "--search", "--", ...patterns]);
  const showing = run(commands, ["dpkg-query", "--show", "--showformat=${Package} ${source:Package}\\n"]);
  return async ({ programs }) => {
    // It exits 1 if a pattern matches nothing.
    const owners = outputOf("dpkg-query", await searching, 1);
    const packages = outputOf("dpkg-query", await showing, 0);
    const sources = new Map(packages.split("\n").map((line) => line.split(" ") as [string, string]));
    const names = new Set(programs.map(nameOf));
    const lines = [
      ...owners.matchAll(/^((?:\S+, )*\S+): (\/.*)$/gm),
      ...(bytesAt(disk, UCF_REGISTRY) ?? "").matchAll(/^(\S+)\s+(\/.*)$/gm),
    ];
    return lines.flatMap((line) => {
      const path = line[2]!;
      if (!isWanted(path, names)) return [];
      return line[1]!.split(", ").map((withArchitecture) => {
        const name = withArchitecture.replace(/:.*/, "");
        return { name, source: sources.get(name) ?? name, path };
      });
    });
  };
}

/** A program is told by its name, since /bin may be a link to /usr/bin. */
function isWanted(path: string, programs: ReadonlySet<string>): boolean {
  return path.startsWith("/etc/") || path.endsWith(".service") || programs.has(nameOf(path));
}

async function askRpm(commands: Commands, disk: Disk, { programs, others }: Wanted): Promise<Row[]> {
  const paths = [...new Set([...programs, ...others])].filter((path) => typeAt(disk, path) !== "absent");
  if (paths.length === 0) return [];
  const format = "[%{=NAME} %{=SOURCERPM} %{FILENAMES}\\n]";
  // Its exit code counts the paths that have no owner, so only its words tell of a broken database.
  const printed = outputOf(
    "rpm",
    await run(commands, ["rpm", "--query", "--queryformat", format, "--file", "--", ...paths]),
    255,
  );
  const names = new Set(programs.map(nameOf));
  return [...new Set(printed.split("\n"))].flatMap((line) => {
    const [, name, source = "", path = ""] = /^(\S+) (\S+)-[^\s-]+-[^\s-]+\.rpm (\/.*)$/.exec(line) ?? [];
    return name && isWanted(path, names) ? { name, source, path } : [];
  });
}

function run(commands: Commands, argv: string[]): Promise<CommandResult> {
  return commands.run(argv, TIMEOUT_MS, { environment: { LC_ALL: "C" } });
}

function outputOf(
  program: string,
  { exitCode, ending, stdout, stderr }: CommandResult,
  highestCode: number,
): string {
  if (exitCode !== undefined && exitCode <= highestCode && !/^error: (?!file )/m.test(stderr)) return stdout;
  const message = `cannot tell which services read its files, since ${program} ${ending}`;
  throw new Failure("PackagesUnavailable", message);
}
