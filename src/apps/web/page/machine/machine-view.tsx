import { waitsForPerson } from "../../../../model/plan.ts";
import type { MachineSnapshot } from "../../snapshot.ts";
import { Frame, type Tab } from "../frame.tsx";
import type { Link } from "../live.ts";
import { LEVEL_MARKS } from "../parts/badge.tsx";
import type { View } from "../parts/view.ts";
import { hrefOf } from "../route.ts";
import { certificatesIn, CertificatesView, markOfCertificate } from "./certificates-view.tsx";
import { FilesView } from "./files-view.tsx";
import { HistoryView } from "./history-view.tsx";
import { ModulesView } from "./modules-view.tsx";
import { PlanView } from "./plan-view.tsx";

const VIEWS = [
  { id: "modules", label: "Modules", Content: ModulesView },
  { id: "plan", label: "Plan", Content: PlanView },
  { id: "files", label: "Files", Content: FilesView },
  { id: "certificates", label: "Certificates", Content: CertificatesView },
  { id: "history", label: "History", Content: HistoryView },
];

export function MachineView({
  snapshot,
  link,
  route,
}: {
  snapshot: MachineSnapshot;
  link: Link;
  route: string[];
}): View {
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
