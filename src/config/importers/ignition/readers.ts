// OpenShift reboots after nearly every change, so its configs never say who reads a file. This infers the readers where
// it can.
import type { Mapping } from "../../documents/document.ts";
import { isTemplate, unitName } from "#model/unit.ts";
import { listed } from "#model/wording.ts";
import { shippedCatalog } from "../../programs/index.ts";
import type { Config, Piece } from "./piece.ts";

const STARTING_LINE = /^[ \t]*(ExecStart(?:Pre|Post)?|EnvironmentFile)[ \t]*=((?:.*\\\r?\n)*.*)/gm;
const UNIT_FILE = /^\/etc\/systemd\/system\/[^/]+\.[a-z]+(\.d\/[^/]+\.conf)?$/;

/** The absolute paths on the lines that start a unit, each with its directive. */
function pathsIn({ unit, dropins }: Mapping): [path: string, directive: string][] {
  const text = [unit ?? "", ...Object.values(dropins ?? {})].join("\n");
  return [...text.matchAll(STARTING_LINE)].flatMap(([, directive, line]) =>
    (line!.match(/\/[^\s"';=]+/g) ?? []).map((path): [string, string] => [path, directive!]),
  );
}

/** Makes each service read the imported files that its command lines name. Gives the files that a service reads. */
export function addReads(services: Mapping[], imported: ReadonlySet<unknown>): string[] {
  return services.flatMap((service) => {
    if (service.masked === true || isTemplate(unitName(String(service.name)))) return [];
    const named = pathsIn(service).filter(([path]) => imported.has(path));
    // The planner finds an EnvironmentFile by itself.
    const paths = new Set(
      named.filter(([, directive]) => directive !== "EnvironmentFile").map(([path]) => path),
    );
    if (paths.size > 0) service.reads = [...paths].map((path) => ({ path }));
    return named.map(([path]) => path);
  });
}

function isReadByProgram(path: string): boolean {
  return shippedCatalog()
    .readsOf(path)
    .some(({ read }) => !read.shared);
}

/** Warns of changes that a boot would have put into effect, and that an apply will not. */
export function warnOfBoot(config: Config, pieces: Piece[], read: ReadonlySet<string>): void {
  const boot = config.isMachineConfig ? "OpenShift would have rebooted" : "Ignition runs before a first boot";
  const unread = pieces
    .filter(({ list }) => list === "files" || list === "links")
    .map(({ entry }) => String(entry.path))
    .filter((path) => !read.has(path) && !UNIT_FILE.test(path) && !isReadByProgram(path));
  if (unread.length > 0)
    config.from.warn(
      [`${config.name}: these have no known reader, so a change to them restarts nothing:`, ...unread].join(
        "\n",
      ),
      `${boot}. Name each under reads of the service that uses it, with onChange: reboot if need be.`,
    );
  const units = pieces.filter(({ entry }) => entry.enabled !== undefined && entry.masked !== true);
  if (units.length > 0)
    config.from.warn(
      `${config.name}: an apply does not start or stop ${listed(units.map(({ entry }) => String(entry.name)))}`,
      `${boot}. Add state: running or state: stopped to have that done at once.`,
    );
}
