import type { Document } from "#config/documents/index.ts";
import type { HostInfo } from "#model/facts.ts";
import { selects } from "#model/pool.ts";
import { badInput } from "#os/errors.ts";
import type { DocumentOptions, MachineOptions, Register } from "../options.ts";
import { documentsIn, withDocuments, withExamples } from "../options.ts";
import { withInventory, type SshOptions } from "../ssh-options.ts";
import { print, printJson } from "../terminal.ts";

interface RenderOptions extends DocumentOptions, MachineOptions, SshOptions {
  machine?: string;
}

export const render: Register = (program) => {
  const command = program
    .command("render")
    .description("print the modules with their recipes, loops and templates filled in, but for secrets");
  withInventory(withDocuments(command))
    .option(
      "--machine <name>",
      "render for this Machine among the documents or of -i, and only what its Pool selects",
    )
    .option("--root <dir>", "take the facts from this folder, as if it were /")
    .option("--json", "print JSON, as a List")
    .action(async (options: RenderOptions) => {
      const all = await documentsIn(options.file, options);
      if (!all) throw badInput("render needs documents", "Give a file, a folder or - with -f.");
      const { printedModules } = await import("#config/render/printed.ts");
      const { publicScope } = await import("#config/render/scope.ts");
      const { asYaml } = await import("#config/documents/write.ts");
      const { documents, host } = await chosen(await withInventoryHosts(all, options), options);
      const items = printedModules(documents, publicScope(documents, host));
      if (options.json) printJson({ apiVersion: "v1", kind: "List", items });
      else print(asYaml(items));
    });
  withExamples(command, "render -f site/", "render -f site/ -i hosts --machine web1");
};

async function withInventoryHosts(documents: Document[], options: RenderOptions): Promise<Document[]> {
  if (!options.inventory) return documents;
  const { readInventory, withHosts } = await import("#ssh/inventory/index.ts");
  return withHosts(documents, await readInventory(options, documents, { runsCommands: false }));
}

async function chosen(
  all: Document[],
  options: RenderOptions,
): Promise<{ documents: Document[]; host: HostInfo }> {
  const { hostInfoFor } = await import("../host-info.ts");
  const { didYouMean } = await import("#config/documents/nearest.ts");
  const { thisMachine } = await import("#config/render/scope.ts");
  const machines = all.filter((each) => each.kind === "Machine");
  const names = machines.map(({ name }) => name);
  const choices = names.length > 0 ? `They are ${names.slice(0, 20).join(", ")}.` : "Give its document too.";
  if (options.machine === undefined) {
    const host = hostInfoFor(all, options);
    if (machines.length === 0 || thisMachine(machines, host.hostname)) return { documents: all, host };
    throw badInput(
      `none of the ${names.length} Machines is named ${host.hostname}`,
      `Choose one with --machine. ${choices}`,
    );
  }
  const machine = machines.find(({ name }) => name === options.machine);
  if (!machine)
    throw badInput(`there is no Machine ${options.machine}`, didYouMean(options.machine, names) ?? choices);
  const pools = all.flatMap((each) =>
    each.kind === "Pool" && selects(each.settings.machineSelector, machine.labels) ? each.settings : [],
  );
  const isSelected = ({ kind, labels }: Document): boolean =>
    kind !== "Module" ||
    pools.length === 0 ||
    pools.some(({ moduleSelector }) => selects(moduleSelector, labels));
  return {
    documents: all.filter(isSelected),
    host: { ...hostInfoFor([machine], options), hostname: machine.name },
  };
}
