import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { posix } from "node:path";
import type { MiddlewareHandler } from "hono";
import { Hono } from "hono/tiny";
import { builtFile } from "#model/library.ts";
import { DASHBOARD_ADDRESS, LOOPBACK, spellAddress, type ListenAddress } from "#os/daemon/address.ts";
import { listenAsAsked } from "#os/daemon/listen.ts";
import { guard } from "./guard.ts";
import { errorsOf, Feed, type DashboardSource, type OpenSource } from "./source.ts";

const TOKEN_BYTES = 24;
const EVERY_ADDRESS = ["0.0.0.0", "::"];

interface Dashboard {
  /** The address to open, with its token. */
  url: string;
  /** Other machines can reach it. */
  isExposed: boolean;
  close(): void;
}

export async function serveDashboard(open: OpenSource, asked: ListenAddress | undefined): Promise<Dashboard> {
  let feed: Feed | undefined = undefined;
  const source = await open(() => feed?.changed());
  feed = new Feed(source);
  try {
    const token = randomBytes(TOKEN_BYTES).toString("hex");
    const names = ["localhost", hostname(), ...(asked ? [asked.host] : [])];
    const app = appOf(source, feed, token, guard(token, names));
    const { address, close } = await listenAsAsked(app, asked, {
      usual: DASHBOARD_ADDRESS,
      choices: "another address",
    });
    const host = EVERY_ADDRESS.includes(address.host) ? LOOPBACK : address.host;
    return {
      url: `http://${spellAddress({ ...address, host })}/?token=${token}`,
      isExposed: !/^(127\.|::1$)/.test(address.host),
      close: () => (close(), source.close()),
    };
  } catch (error) {
    source.close();
    throw error;
  }
}

const TYPES = {
  "page.js": "text/javascript; charset=utf-8",
  "page.css": "text/css; charset=utf-8",
  "icon.svg": "image/svg+xml",
};

/** An idle connection would be closed, by our server and by tunnels. */
const KEEP_ALIVE_MS = 10_000;

function appOf(source: DashboardSource, feed: Feed, token: string, guard: MiddlewareHandler): Hono {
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

/** Server-sent events, each a whole snapshot. A slow reader gets only the latest. */
function eventsOf(feed: Feed): ReadableStream<Uint8Array> {
  let unsent: string | undefined;
  let wake = (): void => undefined;
  let end: (() => void) | undefined;
  let timer: NodeJS.Timeout | undefined;
  const queue = (snapshot: string): void => {
    unsent = snapshot;
    wake();
  };
  return new ReadableStream(
    {
      async pull(stream) {
        end ??= feed.listen(queue);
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
