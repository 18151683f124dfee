import { render } from "preact";
import { FleetView } from "./fleet/fleet-view.tsx";
import { Frame } from "./frame.tsx";
import { useSnapshot } from "./live.ts";
import { MachineView } from "./machine/machine-view.tsx";
import { Empty, ErrorList } from "./parts/blocks.tsx";
import type { View } from "./parts/inline.tsx";
import { useRoute } from "./route.ts";

function Dashboard(): View {
  const { snapshot, link } = useSnapshot();
  const route = useRoute();
  if (snapshot === undefined || "errors" in snapshot)
    return (
      <Frame link={link} title="Dashboard" tabs={[]}>
        {snapshot ? (
          <ErrorList title="Nothing can be shown" {...snapshot} />
        ) : (
          <Empty icon="turning" title="Looking…" />
        )}
      </Frame>
    );
  return snapshot.of === "machine" ? (
    <MachineView snapshot={snapshot} link={link} route={route} />
  ) : (
    <FleetView snapshot={snapshot} link={link} route={route} />
  );
}

render(<Dashboard />, document.body);
