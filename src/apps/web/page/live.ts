// The page's side of the connection.
import { useEffect, useState } from "preact/hooks";
import type { Explanation } from "../../../machine/plan/explain.ts";
import { printable } from "../../../report/style.ts";
import type { MachineSnapshot, OrErrors, Snapshot } from "../snapshot.ts";

/** `refused` is for good: a server that starts again has a new token. */
export type Link = "connecting" | "live" | "lost" | "refused";

const token = new URLSearchParams(location.search).get("token") ?? "";

function addressOf(name: string, query: Record<string, string> = {}): string {
  return `api/${name}?${new URLSearchParams({ ...query, token })}`;
}

/** As in a terminal, no character of a name may hide or reorder the others. */
function parse<T>(text: string): T {
  // To visit every value of a thousand machines is slow, and seldom needed.
  if (!/\\[bfru]/.test(text) && printable(text) === text) return JSON.parse(text) as T;
  return JSON.parse(text, (_, value: unknown) => (typeof value === "string" ? printable(value) : value)) as T;
}

export function useSnapshot(): { snapshot: OrErrors<Snapshot> | undefined; link: Link } {
  const [snapshot, setSnapshot] = useState<OrErrors<Snapshot> | undefined>(undefined);
  const [link, setLink] = useState<Link>("connecting");
  useEffect(() => {
    let events: EventSource | undefined;
    // A hidden tab lets the machine rest, and frees one of the six connections that a browser allows.
    const follow = (): void => {
      events?.close();
      setLink("connecting");
      if (document.hidden) return;
      const own = (events = new EventSource(addressOf("events")));
      own.addEventListener("message", ({ data }: MessageEvent<string>) => {
        setSnapshot(parse<OrErrors<Snapshot>>(data));
        setLink("live");
      });
      own.addEventListener("error", () => setLink(own.readyState === own.CLOSED ? "refused" : "lost"));
    };
    follow();
    document.addEventListener("visibilitychange", follow);
  }, []);
  return { snapshot, link };
}

/** The report of `lightfoot explain PATH`, asked for again with each snapshot. */
export function useExplanation(path: string, { status }: MachineSnapshot): OrErrors<Explanation> | undefined {
  const [answer, setAnswer] = useState<{ path: string; report: OrErrors<Explanation> } | undefined>(
    undefined,
  );
  useEffect(() => {
    const end = new AbortController();
    void fetch(addressOf("explain", { path }), { signal: end.signal })
      .then(async (response) => parse<OrErrors<Explanation>>(await response.text()))
      .catch(() => ({ errors: [{ message: "lightfoot ui did not answer" }] }))
      .then((report) => end.signal.aborted || setAnswer({ path, report }));
    return () => end.abort();
  }, [path, status]);
  return answer?.path === path ? answer.report : undefined;
}
