import { rmSync, writeFileSync } from "node:fs";
import { listed } from "#model/wording.ts";
import { badInput, errorCode } from "#os/errors.ts";
import { shellLine } from "#report/next.ts";
import { GROUPS, machinePath, optionWords, repeated, withExamples, type Register } from "../options.ts";
import { print, printWarnings } from "../terminal.ts";

interface InitOptions {
  path?: string[];
  unit?: string[];
  container?: string[];
  output?: string;
  root?: string;
}

export const init: Register = (program) => {
  const command = program
    .command("init")
    .helpGroup(GROUPS.start)
    .description(
      "write a first module from files, units and containers as they are now, so that its first apply changes nothing",
    )
    .argument("<name>", "the module's name")
    .option(
      "--path <path>",
      "declare a file, a link, or a folder with all that is under it (repeats)",
      repeated,
    )
    .option("--unit <unit>", "declare a systemd unit (repeats)", repeated)
    .option("--container <container>", "declare a running container (repeats)", repeated)
    .option("-o, --output <file>", "the new file to write, or - for standard output (default: NAME.yaml)")
    .option("--root <dir>", "read this folder as if it were /")
    .action(run);
  withExamples(
    command,
    "init web --path /etc/nginx --unit nginx",
    "init shop --container shop --container db -o site/shop.yaml",
  );
};

async function run(name: string, options: InitOptions): Promise<void> {
  const {
    path: paths = [],
    unit: units = [],
    container: containers = [],
    output = `${name}.yaml`,
    root,
  } = options;
  if (paths.length + units.length + containers.length === 0)
    throw badInput("init needs something to declare", "Name it with --path, --unit or --container.");
  const named = { paths: paths.map((path) => machinePath(path, options)), units, containers };
  const { realHost } = await import("#machine/host/real-host.ts");
  const { firstModule } = await import("#machine/init/index.ts");
  const { asYaml } = await import("#config/documents/write.ts");
  const { document, warnings, confidential } = await firstModule(realHost(root), name, named);
  if (confidential.length > 0)
    warnings.push({
      message: `the module may hold secrets: ${listed(confidential)}`,
      hint: "Move them into a Secret, or encrypt the file with age, before you commit it.",
    });
  if (output === "-") print(asYaml([document]));
  else writeNew(output, asYaml([document]), confidential.length > 0 ? 0o600 : 0o644);
  printWarnings(warnings);
  const next = shellLine(["lightfoot", "apply", ...optionWords({ "-f": output, "--root": root })]);
  if (output !== "-") process.stderr.write(`Wrote ${output}. Applying it changes nothing.\nNext: ${next}\n`);
}

const WRITE_ERRORS: Record<string, (file: string) => string> = {
  EEXIST: (file) => `${file} is there already`,
  ENOENT: (file) => `the folder of ${file} does not exist`,
  ENOTDIR: (file) => `the folder of ${file} is not a folder`,
  EISDIR: (file) => `${file} names a folder`,
  ELOOP: (file) => `the folder of ${file} is a loop of links`,
  ENAMETOOLONG: (file) => `the name ${file} is too long`,
  EACCES: (file) => `this user may not write ${file}`,
  EROFS: (file) => `${file} is on a read-only file system`,
};

function writeNew(file: string, text: string, mode: number): void {
  try {
    writeFileSync(file, text, { flag: "wx", mode });
  } catch (error) {
    const message = WRITE_ERRORS[errorCode(error) ?? ""]?.(file);
    if (message) throw badInput(message, "Name another file with -o.");
    // A partly written module could be applied as if it were complete.
    if ((error as NodeJS.ErrnoException).syscall === "write") rmSync(file);
    throw error;
  }
}
