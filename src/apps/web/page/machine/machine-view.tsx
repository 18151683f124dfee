import { waitsForPerson, type ModuleStatus } from "#model/plan.ts";
import { counted } from "#model/wording.ts";
import type { MachineSnapshot } from "../../snapshot.ts";
import { Frame, type Tab, type ViewProps } from "../frame.tsx";
import { LEVEL_MARKS, type View } from "../parts/inline.tsx";
import { Empty, ErrorList, Heading, Warnings } from "../parts/blocks.tsx";
import { Command, commandOf } from "../parts/commands.tsx";
import { ModuleList } from "../parts/module-list.tsx";
import { hrefOf } from "../route.ts";
import { certificatesIn, CertificatesView, markOfCertificate } from "./certificates-view.tsx";
import { FilesView } from "./files-view.tsx";
import { HistoryView } from "./history-view.tsx";
import { PlanView } from "./plan-view.tsx";

const VIEWS = [
  { id: "modules", label: "Modules", Content: ModulesView },
  { id: "plan", label: "Plan", Content: PlanView },
  { id: "files", label: "Files", Content: FilesView },
  { id: "certificates", label: "Certificates", Content: CertificatesView },
  { id: "history", label: "History", Content: HistoryView },
];

export function MachineView({ snapshot, link, route }: ViewProps<MachineSnapshot>): View {
  const { name, options, documents } = snapshot;
  const current = VIEWS.find(({ id }) => id === route[0]) ?? VIEWS[documents.length > 0 ? 1 : 0]!;
  const counts = countsOf(snapshot);
  const tabs = VIEWS.map(({ id, label }) => ({
    label,
    href: hrefOf(id),
    isCurrent: id === current.id,
    ...counts[id],
  }));
  return (
    <Frame
      link={link}
      title={current.label}
      subject={{ kind: options.length > 0 ? "Root" : "Machine", name }}
      tabs={tabs}
    >
      <current.Content {...snapshot} path={route[1]} />
    </Frame>
  );
}

function countsOf({ status, plan, secrets }: MachineSnapshot): Record<string, Pick<Tab, "count" | "tone">> {
  const modules = "errors" in status ? [] : status.report.modules;
  const failed = modules.filter(({ state }) => state === "Failed").length;
  const due = ("errors" in secrets ? [] : certificatesIn(secrets))
    .map((each) => markOfCertificate(each, Date.now()).tone)
    .filter((tone) => tone === "warn" || tone === "bad");
  return {
    modules: {
      count: failed + modules.filter(({ state }) => waitsForPerson(state)).length,
      tone: failed > 0 ? "bad" : "warn",
    },
    plan:
      "errors" in plan
        ? { count: plan.errors.length, tone: "bad" }
        : { count: plan.report.changes.length, tone: LEVEL_MARKS[plan.report.level].tone },
    certificates: { count: due.length, tone: due.includes("bad") ? "bad" : "warn" },
  };
}

function ModulesView({ status, options, documents }: MachineSnapshot): View {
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
        serving={report}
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
