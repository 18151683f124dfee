// The page's side of the connection.
import { useEffect, useState } from "preact/hooks";
import type { Explanation } from "#machine/plan/explain.ts";
import { printable } from "#report/style.ts";
import type { MachineSnapshot, OrErrors, DashboardSnapshot } from "../snapshot.ts";

/** `refused` is permanent, since a restarted server has a new token. */
export type Connection = "connecting" | "live" | "lost" | "refused";

const token = new URLSearchParams(location.search).get("token") ?? "";

function apiUrl(name: string, query: Record<string, string> = {}): string {
  return `api/${name}?${new URLSearchParams({ ...query, token })}`;
}

/** Escapes control characters as the terminal output does, so that a name cannot hide or reorder text. */
function parse<T>(text: string): T {
  // Visiting every value of a thousand machines is slow, and seldom needed.
  if (!/\\[bfru]/.test(text) && printable(text) === text) return JSON.parse(text) as T;
  return JSON.parse(text, (_, value: unknown) => (typeof value === "string" ? printable(value) : value)) as T;
}

export function useSnapshot(): { snapshot: OrErrors<DashboardSnapshot> | undefined; link: Connection } {
  const [snapshot, setSnapshot] = useState<OrErrors<DashboardSnapshot> | undefined>(undefined);
  const [link, setLink] = useState<Connection>("connecting");
  useEffect(() => {
    let events: EventSource | undefined;
    // A hidden tab disconnects, which stops the polling and frees one of the six connections that a browser allows.
    const follow = (): void => {
      events?.close();
      setLink("connecting");
      if (document.hidden) return;
      const own = (events = new EventSource(apiUrl("events")));
      own.addEventListener("message", ({ data }: MessageEvent<string>) => {
        setSnapshot(parse<OrErrors<DashboardSnapshot>>(data));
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
    void fetch(apiUrl("explain", { path }), { signal: end.signal })
      .then(async (response) => parse<OrErrors<Explanation>>(await response.text()))
      .catch(() => ({ errors: [{ message: "lightfoot ui did not answer" }] }))
      .then((report) => end.signal.aborted || setAnswer({ path, report }));
    return () => end.abort();
  }, [path, status]);
  return answer?.path === path ? answer.report : undefined;
}
