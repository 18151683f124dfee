import { posix } from "node:path";
import type { MiddlewareHandler } from "hono";
import { Hono } from "hono/tiny";
import { builtFile } from "../../model/library.ts";
import type { Feed } from "./feed.ts";
import { errorsOf, type Source } from "./source.ts";

const TYPES = {
  "page.js": "text/javascript; charset=utf-8",
  "page.css": "text/css; charset=utf-8",
  "icon.svg": "image/svg+xml",
};

/** A silent connection is closed, by us and by tunnels. */
const KEEP_ALIVE_MS = 10_000;

export function appOf(source: Source, feed: Feed, token: string, guard: MiddlewareHandler): Hono {
  const page = builtFile("page/index.html").replaceAll("TOKEN", token);
  const app = new Hono()
    .use(guard)
    .get("/", (context) => context.html(page))
    .get("/api/state", async (context) =>
      context.body(await feed.now(), 200, { "content-type": "application/json" }),
    )
    .get("/api/events", (context) =>
      context.body(eventsOf(feed), 200, { "content-type": "text/event-stream" }),
    )
    .get("/api/explain", async (context) => {
      const path = context.req.query("path") ?? "";
      if (!source.explain) return context.notFound();
      if (!path.startsWith("/") || path.includes("\0"))
        return context.json({ errors: [{ message: "Give an absolute path, such as /etc/hosts." }] }, 400);
      return context.json(await source.explain(posix.resolve(path)));
    })
    .onError((error, context) => context.json(errorsOf(error), 500));
  for (const [name, type] of Object.entries(TYPES)) {
    const text = builtFile(`page/${name}`);
    app.get(`/${name}`, (context) => context.body(text, 200, { "content-type": type }));
  }
  return app;
}

/** Server-sent events, each a whole snapshot. A slow reader gets the latest, and skips those between. */
function eventsOf(feed: Feed): ReadableStream<Uint8Array> {
  let unsent: string | undefined;
  let wake = (): void => undefined;
  let end: (() => void) | undefined;
  let timer: NodeJS.Timeout | undefined;
  const keep = (snapshot: string): void => {
    unsent = snapshot;
    wake();
  };
  return new ReadableStream(
    {
      async pull(stream) {
        end ??= feed.listen(keep);
        if (unsent === undefined)
          await new Promise<void>((resolve) => (timer = setTimeout((wake = resolve), KEEP_ALIVE_MS).unref()));
        clearTimeout(timer);
        stream.enqueue(Buffer.from(unsent === undefined ? ":\n\n" : `data: ${unsent}\n\n`));
        unsent = undefined;
      },
      cancel() {
        clearTimeout(timer);
        end?.();
      },
    },
    { highWaterMark: 0 },
  );
}
