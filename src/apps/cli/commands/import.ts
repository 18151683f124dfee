import { hostname } from "node:os";
import { resolve } from "node:path";
import { GROUPS, repeated, withExamples, type Register } from "../options.ts";
import { print, printWarnings } from "../terminal.ts";

interface ImportOptions {
  skipUnsupported?: boolean;
  name?: string;
  dir?: string;
  service?: string[];
  profile?: string[];
  envFile?: string[];
  compatibility?: boolean;
}

export const importCommand: Register = (program) => {
  const command = program
    .command("import")
    .helpGroup(GROUPS.start)
    .description(
      "print MachineConfig, MachineConfigPool, Ignition, Butane or Compose files as Lightfoot's documents",
    )
    .argument("<file...>", "a file, a folder or - for standard input; several are merged")
    .option("--skip-unsupported", "leave out what cannot be imported, with a warning, instead of exiting 2")
    .option(
      "--name <name>",
      "the name of the module, for one config, or of the Compose project (default: as the source has it)",
    )
    .option(
      "--dir <dir>",
      "where relative paths start, like Butane's --files-dir or Compose's --project-directory (default: the file's own folder)",
    )
    .option("--service <name>", "Compose: import only this service (repeats)", repeated)
    .option("--profile <name>", "Compose: also import the services of this profile (repeats)", repeated)
    .option("--env-file <file>", "Compose: read variables from this file instead of .env (repeats)", repeated)
    .option("--compatibility", "Compose: name containers as docker-compose 1 did, like shop_web_1")
    .action(async (paths: string[], options: ImportOptions) => {
      const { loadForeign, localFiles } = await import("#config/load/foreign.ts");
      const { importDocuments } = await import("#config/importers/index.ts");
      const { checkedText } = await import("#machine/validate.ts");
      const { documents, warnings } = importDocuments({
        documents: await loadForeign(paths, options.dir),
        files: localFiles(),
        skipUnsupported: options.skipUnsupported === true,
        name: options.name,
        compose: {
          environment: process.env,
          envFiles: (options.envFile ?? []).map((file) => resolve(file)),
          services: options.service ?? [],
          profiles: options.profile ?? [],
          compatibility: options.compatibility === true,
        },
      });
      const text = checkedText(documents, hostname());
      printWarnings(warnings);
      print(text);
    });
  withExamples(
    command,
    "import shop/compose.yaml > shop.yaml",
    "import shop/compose.yaml --service web | lightfoot plan -f -",
    "import machineconfigs/ --skip-unsupported > cluster.yaml",
    "import server.bu --dir files/ > server.yaml",
  );
};
