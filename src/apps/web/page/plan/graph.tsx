import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { capitalised } from "#model/wording.ts";
import { clientsSentence, connectionsOf, nameOfClient } from "#report/clients.ts";
import { moveFocus } from "../parts/arrows.ts";
import { Badge, Icon, LEVEL_MARKS, outcomeLabel, STAYS_DOWN, type View } from "../parts/inline.tsx";
import { ChangeList } from "../parts/module-list.tsx";
import type { Disturbed, PlanGraph, PlanNode } from "./graph-model.ts";
import { layOut, type GraphLayout, type PlacedNode } from "./layout.ts";

/** Smaller is hard to read, so the graph scrolls instead. */
const SMALLEST_SCALE = 0.8;

const LEGEND = [...Object.values(LEVEL_MARKS), STAYS_DOWN];

export function Graph({ graph }: { graph: PlanGraph }): View {
  const { width, height, nodes, edges } = useMemo(() => layOut(graph), [graph]);
  const [chosenId, choose] = useState<string | undefined>(undefined);
  const chosen = chosenId === undefined ? undefined : graph.things.get(chosenId);
  const lit = chosen && graph.chainOf(chosen);
  const frame = useRef<HTMLDivElement>(null);
  const scale = Math.min(Math.max(useWidth(frame) / width, SMALLEST_SCALE), 1);
  const chosenNode = (): HTMLElement | null | undefined =>
    frame.current?.querySelector("[aria-expanded=true]");
  // The details may have opened over it.
  useEffect(() => void chosenNode()?.scrollIntoView({ block: "nearest", inline: "nearest" }), [chosenId]);
  const close = (): void => {
    chosenNode()?.focus();
    choose(undefined);
  };
  return (
    <section
      class="card graph"
      aria-label="Blast radius"
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <Legend />
      <div class="canvas" ref={frame} onKeyDown={(event) => moveFocus(event, ".thing")}>
        <div style={{ width: `${width}px`, height: `${height}px`, zoom: scale }}>
          <svg width={width} height={height} aria-hidden="true">
            {edges.map((edge) => edgeOf(edge, lit))}
          </svg>
          {nodes.map((node) => (
            <Node
              key={node.thing.id}
              {...node}
              isChosen={node.thing === chosen}
              isFaded={lit?.has(node.thing.id) === false}
              onClick={() => choose(node.thing === chosen ? undefined : node.thing.id)}
            />
          ))}
        </div>
      </div>
      <div class="sheet" aria-live="polite">
        {chosen ? (
          <Details thing={chosen} close={close} />
        ) : (
          <p class="hint muted">Pick a box to see what changes there, or why it is disturbed.</p>
        )}
      </div>
    </section>
  );
}

function Legend(): View {
  return (
    <header>
      <h2>Blast radius</h2>
      <p class="legend">
        {LEGEND.map((mark) => (
          <Badge key={mark.label} {...mark} />
        ))}
      </p>
    </header>
  );
}

function edgeOf({ from, to, path, tone }: GraphLayout["edges"][number], lit: Set<string> | undefined): View {
  const isFaded = lit && !(lit.has(from) && lit.has(to));
  return <path key={`${from} ${to}`} d={path} class={isFaded ? `${tone} faded` : tone} />;
}

function Node({
  thing,
  box,
  isChosen,
  isFaded,
  onClick,
}: PlacedNode & { isChosen: boolean; isFaded: boolean; onClick: () => void }): View {
  const { kind, name, mark } = thing;
  return (
    <button
      class={`thing ${mark.tone} ${isFaded ? "faded" : ""}`}
      style={{ left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` }}
      aria-label={`${kind} ${name}: ${mark.label}`}
      aria-expanded={isChosen}
      title={name}
      onClick={onClick}
    >
      <small>{kind}</small>
      <code>
        <bdi>{name}</bdi>
      </code>
      <span>
        <Icon name={mark.icon} />
        {mark.label}
      </span>
    </button>
  );
}

function Details({ thing, close }: { thing: PlanNode; close: () => void }): View {
  const { id, kind, name, mark, changes, disruptions, clients = [] } = thing;
  return (
    <section key={id} aria-label="Details">
      <header>
        <h3>
          {kind} <code>{name}</code>
        </h3>
        <Badge {...mark} />
        <button class="quiet" onClick={close} aria-label="Close">
          <Icon name="cross" />
        </button>
      </header>
      {disruptions.map((each) => (
        <p key={each.action}>{describeDisruption(each)}</p>
      ))}
      {clients.map((client) => (
        <p key={JSON.stringify(client)}>
          {connectionsOf([client])} from {nameOfClient(client.from)} to{" "}
          {client.socket ?? `port ${client.port}`}.
        </p>
      ))}
      <ChangeList changes={changes} isOpen={changes.length <= 2} />
    </section>
  );
}

function describeDisruption(disruption: Disturbed): string {
  const { action, because, returns, modules, skipped, undeclared = [] } = disruption;
  const clients = clientsSentence(disruption);
  const afterwards = {
    itself: "It returns by itself.",
    restored: "It would not return by itself, so Lightfoot starts it again.",
    never: "Nothing starts it again: it stays down.",
  };
  return [
    `It ${outcomeLabel({ action }).toLowerCase()}${because ? ` because ${because}` : ""}.`,
    returns && afterwards[returns],
    undeclared[0] &&
      `No module says that it reads ${undeclared[0].path}, but ${undeclared[0].evidence}. So this needs an approval.`,
    clients && `${capitalised(clients)}.`,
    modules && `The change is in module ${modules.join(", ")}.`,
    skipped && "This is skipped under --root.",
  ]
    .filter(Boolean)
    .join(" ");
}

function useWidth(element: { current: HTMLElement | null }): number {
  const [width, setWidth] = useState(Infinity);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry!.contentRect.width - 1));
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, [element]);
  return width;
}
