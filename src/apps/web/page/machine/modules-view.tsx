import { waitsForPerson, type ModuleStatus } from "../../../../model/plan.ts";
import { counted } from "../../../../model/wording.ts";
import type { MachineSnapshot } from "../../snapshot.ts";
import { Command, commandOf } from "../parts/commands.tsx";
import { ModuleList } from "../parts/module-list.tsx";
import { Empty, ErrorList, Heading, Warnings } from "../parts/notices.tsx";
import type { View } from "../parts/view.ts";

export function ModulesView({ status, options, documents }: MachineSnapshot): View {
  if ("errors" in status) return <ErrorList title="The machine's state cannot be read" {...status} />;
  const { report, summary, nextFor } = status;
  if (report.modules.length === 0)
    return (
      <Empty icon="file" title="This machine has no modules yet">
        <p>
          Modules appear here once they are applied.{" "}
          {documents.length > 0
            ? "Plan shows what the given ones would do."
            : "To write a first one from what is running:"}
        </p>
        {documents.length === 0 && (
          <Command command={commandOf(options, "init", "web", "--path", "/etc/nginx")} />
        )}
      </Empty>
    );
  return (
    <>
      <Heading title={headlineOf(report.modules)} note={summary} />

      <ModuleList
        modules={report.modules}
        changes={report.changes}
        commandsFor={({ name }) => nextFor.find(({ module }) => module === name)?.commands ?? []}
      />
      <Warnings warnings={report.warnings} />
    </>
  );
}

function headlineOf(modules: readonly ModuleStatus[]): string {
  const clause = (test: (module: ModuleStatus) => boolean, one: string, many: string): string[] => {
    const count = modules.filter(test).length;
    return count > 0 ? [`${counted(count, "module")} ${count === 1 ? one : many}`] : [];
  };
  const troubles = [
    ...clause(({ state }) => state === "Failed", "has failed", "have failed"),
    ...clause(({ state }) => waitsForPerson(state), "waits for a person", "wait for a person"),
  ];
  const [pending] = clause(({ state }) => state === "Pending", "has work to do", "have work to do");
  return troubles.join(", and ") || (pending ?? "Everything is as declared");
}
