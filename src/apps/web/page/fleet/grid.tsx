import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { groupBy } from "#model/group-by.ts";
import type { MachineRow } from "#model/pool-report.ts";
import { moveFocus } from "../parts/arrows.ts";
import { Badge, Icon, type Mark, type View } from "../parts/inline.tsx";
import { hrefOf } from "../route.ts";
import { causesOf, leadingMark, marksOf } from "./marks.ts";

/** Up to this many get a card each, with their names. More get a square each. */
const MOST_CARDS = 48;
const TONES = ["good", "busy", "plain", "warn", "severe", "bad"];

interface Cell {
  row: MachineRow;
  marks: Mark[];
}

interface Choice {
  text: string;
  label?: string;
  /** The one machine that the Tab key stops at. */
  focused?: string;
}

/** Saved for each pool, so that opening a machine and going back keeps the filter. */
const choices = new Map<string, Choice>();

export function Grid({ pool, machines }: { pool: string; machines: MachineRow[] }): View {
  const [choice, setChoice] = useState(choices.get(pool) ?? { text: "" });
  choices.set(pool, choice);
  const { text, label } = choice;
  const cells = useMemo(() => cellsOf(machines), [machines]);
  const shown = useMemo(() => cells.filter((cell) => matches(cell, text, label)), [cells, text, label]);
  return (
    <section class="card machines" aria-label="Machines">
      <header>
        <input
          type="search"
          placeholder="Filter by name or cause"
          aria-label="Filter by name or cause"
          value={text}
          onInput={(event) => setChoice({ ...choice, text: event.currentTarget.value })}
        />
        <Chips cells={cells} chosen={label} choose={(chosen) => setChoice({ ...choice, label: chosen })} />
      </header>
      {shown.length > 0 ? (
        <Tiles pool={pool} cells={shown} total={cells.length} choice={choice} />
      ) : (
        <div class="empty">
          <p>No machine matches.</p>
          <button onClick={() => setChoice({ text: "" })}>Show all</button>
        </div>
      )}
    </section>
  );
}

function cellsOf(machines: MachineRow[]): Cell[] {
  const { compare } = new Intl.Collator("en", { numeric: true });
  return machines.toSorted((a, b) => compare(a.name, b.name)).map((row) => ({ row, marks: marksOf(row) }));
}

function matches({ row, marks }: Cell, text: string, label: string | undefined): boolean {
  if (label !== undefined && !marks.some((mark) => mark.label === label)) return false;
  const about = [
    row.name,
    row.reason,
    row.canary && "canary",
    ...marks.map((mark) => mark.label),
    ...causesOf(row),
  ];
  return about.filter(Boolean).join(" ").toLowerCase().includes(text.trim().toLowerCase());
}

/** The filter buttons, which are also the legend. The chosen one stays even if a rollout empties it. */
function Chips({
  cells,
  chosen,
  choose,
}: {
  cells: Cell[];
  chosen?: string;
  choose: (label?: string) => void;
}): View {
  const groups = [
    ...groupBy(
      cells.flatMap(({ marks }) => marks),
      ({ label }) => label,
    ).values(),
  ];
  const chips = groups.map((marks) => ({ ...marks[0]!, count: marks.length }));
  if (chosen !== undefined && !chips.some(({ label }) => label === chosen))
    chips.push({ label: chosen, icon: "dash", tone: "plain", count: 0 });
  chips.sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone));
  return (
    <div class="chips" role="group" aria-label="Filter by state">
      <button class="plain" aria-pressed={chosen === undefined} onClick={() => choose(undefined)}>
        All <b>{cells.length}</b>
      </button>
      {chips.map(({ label, icon, tone, count }) => (
        <button
          key={label}
          class={tone}
          aria-pressed={label === chosen}
          onClick={() => choose(label === chosen ? undefined : label)}
        >
          <Icon name={icon} />
          {label} <b>{count}</b>
        </button>
      ))}
    </div>
  );
}

function Tiles({
  pool,
  cells,
  total,
  choice,
}: {
  pool: string;
  cells: Cell[];
  total: number;
  choice: Choice;
}): View {
  const [pointed, point] = useState<string | undefined>(undefined);
  const isCompact = cells.length > MOST_CARDS;
  const grid = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (choice.focused !== undefined && !document.activeElement?.matches("input, button, nav a"))
      grid.current?.querySelector<HTMLElement>("[tabindex='0']")?.focus();
  }, []);
  const stop = cells.find(({ row }) => row.name === choice.focused) ?? cells[0];
  // The pointer moves far more often than a machine changes, so the tiles are not redrawn for it.
  const tiles = useMemo(
    () => cells.map((cell) => tileOf(pool, cell, { isCompact, isStop: cell === stop })),
    [pool, cells, isCompact, stop],
  );
  const nameAt = ({ target }: Event): string | undefined => (target as Element).closest("a")?.dataset.name;
  const cell = cells.find(({ row }) => row.name === pointed);
  return (
    <>
      <div
        ref={grid}
        class={isCompact ? "grid compact" : "grid"}
        onKeyDown={(event) => moveFocus(event, "a")}
        onFocusIn={(event) => point((choice.focused = nameAt(event)))}
        onPointerOver={(event) => point(nameAt(event) ?? pointed)}
      >
        {tiles}
      </div>
      <div class="sheet">
        <p class="hint readout">
          {cell && isCompact ? (
            <>
              <b>{cell.row.name}</b> {badgesOf(cell)}{" "}
              <span class="muted">{causesOf(cell.row).join("; ")}</span>
            </>
          ) : (
            <span class="muted">
              {cells.length < total && `${cells.length} of ${total}. `}
              {isCompact ? "Point at a machine for its name, or filter. " : ""}Pick one to see its modules and
              its plan.
            </span>
          )}
        </p>
      </div>
    </>
  );
}

function tileOf(
  pool: string,
  cell: Cell,
  { isCompact, isStop }: Record<"isCompact" | "isStop", boolean>,
): View {
  const { row, marks } = cell;
  const { tone, icon } = leadingMark(marks);
  return (
    <a
      key={row.name}
      class={`tile ${tone}`}
      href={hrefOf("pools", pool, row.name)}
      tabIndex={isStop ? 0 : -1}
      data-name={row.name}
      aria-label={`${row.name}: ${marks.map(({ label }) => label).join(", ")}`}
    >
      {isCompact ? (
        <Icon name={icon} />
      ) : (
        <>
          <b>
            {row.name} {row.canary && <small class="muted">canary</small>}
          </b>
          <span>{badgesOf(cell)}</span>
          <small class="muted">{causesOf(row)[0]}</small>
        </>
      )}
    </a>
  );
}

function badgesOf({ marks }: Cell): View[] {
  return marks.map((mark) => <Badge key={mark.label} {...mark} />);
}
