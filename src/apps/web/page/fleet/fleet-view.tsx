import { capitalised } from "#model/wording.ts";
import type { FleetSnapshot } from "../../snapshot.ts";
import { Frame, type Tab, type ViewProps } from "../frame.tsx";
import { Empty, Warnings } from "../parts/blocks.tsx";
import type { View } from "../parts/inline.tsx";
import { hrefOf } from "../route.ts";
import { MemberView } from "./member-view.tsx";
import { PoolList, PoolView } from "./pool-view.tsx";

export function FleetView({ snapshot, link, route }: ViewProps<FleetSnapshot>): View {
  const { name, pools } = snapshot;
  const only = route.length === 0 && pools.length === 1 ? pools[0]?.report.name : undefined;
  const [, pool = only, machine] = route;
  const tabs = pools.map(({ report }): Tab => {
    const troubled = report.machines.filter(({ state, degraded }) => state === "Stalled" || degraded);
    const tone = troubled.some(({ degraded }) => degraded) ? "bad" : "warn";
    return {
      label: report.name,
      href: hrefOf("pools", report.name),
      isCurrent: report.name === pool,
      count: troubled.length,
      tone,
    };
  });
  const all = { label: "All pools", href: hrefOf("pools"), isCurrent: pool === undefined };
  return (
    <Frame
      link={link}
      title={machine ?? pool ?? "Pools"}
      subject={{ kind: "Fleet", name }}
      tabs={[all, ...tabs]}
    >
      {pool === undefined ? <PoolList {...snapshot} /> : contentOf(snapshot, pool, machine)}
    </Frame>
  );
}

function contentOf({ pools, options }: FleetSnapshot, name: string, machine: string | undefined): View {
  const pool = pools.find(({ report }) => report.name === name);
  if (pool && machine === undefined) return <PoolView {...pool} options={options} />;
  const row = pool?.report.machines.find((each) => each.name === machine);
  if (pool && row)
    return (
      <>
        <Warnings warnings={pool.report.warnings.map(capitalised)} />
        <MemberView pool={name} row={row} next={pool.next} options={options} />
      </>
    );
  return (
    <Empty
      icon="ring"
      title={pool ? `Pool ${name} has no machine ${machine}` : `The cluster has no pool ${name}`}
    >
      <p>
        It may have been removed.{" "}
        <a href={pool ? hrefOf("pools", name) : hrefOf("pools")}>See those that there are.</a>
      </p>
    </Empty>
  );
}
