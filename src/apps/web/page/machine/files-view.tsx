import { useState } from "preact/hooks";
import type { Explanation, Owner, ReaderExplained } from "#machine/plan/explain.ts";
import { hasType } from "#model/address.ts";
import { groupBy } from "#model/group-by.ts";
import { counted } from "#model/wording.ts";
import type { MachineSnapshot } from "../../snapshot.ts";
import { useExplanation } from "../live.ts";
import { Badge, describeAddress, LEVEL_MARKS, type View } from "../parts/inline.tsx";
import { Empty, ErrorList, Heading, Notice, Table, usePaged } from "../parts/blocks.tsx";
import { lossOf, verdictOf } from "../plan/graph-model.ts";
import { hrefOf } from "../route.ts";

export function FilesView({ path, ...snapshot }: MachineSnapshot & { path?: string }): View {
  const all = useExplanation("/", snapshot);
  if (all === undefined) return <Empty icon="turning" title="Looking…" />;
  if ("errors" in all) return <ErrorList title="The files cannot be listed" {...all} />;
  const isShared = (owners: Owner[]): number => Number(owners.some(({ key }) => key !== undefined));
  const files = [...groupBy(all.owners, (owner) => owner.path)].toSorted(
    ([, a], [, b]) => isShared(b) - isShared(a),
  );
  const chosen = path ?? files[0]?.[0];
  if (chosen === undefined)
    return (
      <Empty icon="file" title="No module owns a file yet">
        <p>
          Each file that a module writes or edits is listed here, with the owner of each key and all that
          reads it.
        </p>
      </Empty>
    );
  return (
    <>
      <Heading
        title="Who owns what"
        note="In a shared file, Lightfoot owns only the keys listed. Every other byte stays as it is."
      />
      <div class="split">
        <FileList files={files} chosen={chosen} />
        <FileDetails key={chosen} path={chosen} snapshot={snapshot} />
      </div>
    </>
  );
}

function FileList({ files, chosen }: { files: [string, Owner[]][]; chosen: string }): View {
  const [filter, setFilter] = useState("");
  const matching = files.filter(([path]) => path.toLowerCase().includes(filter.trim().toLowerCase()));
  const [shown, more] = usePaged(matching);
  return (
    <nav class="card file-list" aria-label="Files">
      <input
        type="search"
        placeholder="Filter by path"
        aria-label="Filter by path"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      {shown.map(([path, owners]) => {
        const keys = new Set(owners.flatMap(({ key }) => key ?? [])).size;
        return (
          <a key={path} href={hrefOf("files", path)} aria-current={path === chosen ? "true" : undefined}>
            <code>{path}</code>
            <span class="muted">{keys > 0 ? counted(keys, "key") : "whole"}</span>
          </a>
        );
      })}
      {more}
      {matching.length === 0 && (
        <p class="muted">
          No owned path has that in it.{" "}
          {filter.startsWith("/") && <a href={hrefOf("files", filter)}>See what reads it.</a>}
        </p>
      )}
    </nav>
  );
}

function FileDetails({ path, snapshot }: { path: string; snapshot: MachineSnapshot }): View {
  const report = useExplanation(path, snapshot);
  return (
    <section class="card padded" aria-label="File">
      <h2>
        <code>{path}</code>
      </h2>
      {report === undefined ? (
        <p class="muted">Looking…</p>
      ) : "errors" in report ? (
        <Notice tone="bad">{report.errors[0]?.message}</Notice>
      ) : (
        <>
          {report.resolved && (
            <p class="muted">
              It leads to <code>{report.resolved}</code>.
            </p>
          )}
          <Owners {...report} />
          <Readers {...report} />
        </>
      )}
    </section>
  );
}

function Owners({ path, resolved = path, owners }: Explanation): View {
  const [shown, more] = usePaged(owners);
  if (owners.length === 0) return <p class="muted">No module owns it, or any part of it.</p>;
  const rows = shown.map((owner) => {
    const what = [owner.path === resolved ? undefined : owner.path, owner.key].filter(Boolean).join(": ");
    return (
      <tr key={`${what} ${owner.module}`}>
        <td>{what ? <code>{what}</code> : "The whole of it"}</td>
        <td>
          <b>{owner.module}</b> {owner.pending && <Badge label="Not applied yet" icon="clock" tone="busy" />}
        </td>
      </tr>
    );
  });
  return (
    <>
      <Table heads={["Key", "Owned by"]}>{rows}</Table>
      {more}
    </>
  );
}

function Readers({ readers }: Explanation): View {
  if (readers.length === 0)
    return <p class="muted">Nothing is known to read it, so a change disturbs nothing.</p>;
  const row = (reader: ReaderExplained): View => {
    const { target, keys, level, disruptions, evidence } = reader;
    const hasKeys = readers.some((other) => other.target === target && other.keys);
    return (
      <tr>
        <td>
          <code>{describeAddress(target).name}</code>
          <p class="muted">{keys?.join(", ") ?? (hasKeys ? "any other key" : "all of it")}</p>
          {evidence && <p class="muted">Discovered: {evidence}. Its restart needs an approval.</p>}
        </td>
        <td>
          <Badge {...LEVEL_MARKS[level]} />
          <p class="muted">
            {effectOf(reader)}. {lossOf(disruptions)}
          </p>
        </td>
      </tr>
    );
  };
  return <Table heads={["Read by", "A change means"]}>{readers.map(row)}</Table>;
}

function effectOf({ target, onChange, running, level, disruptions }: ReaderExplained): string {
  if (onChange === "none") return "It needs nothing";
  if (hasType(target, "command")) return running ? "It runs again" : "It has not run yet";
  return running ? verdictOf(level, disruptions) : "It is not running";
}
