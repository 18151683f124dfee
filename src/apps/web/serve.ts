import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { DASHBOARD_ADDRESS, LOOPBACK, spellAddress, type ListenAddress } from "../../os/daemon/address.ts";
import { listenAsAsked } from "../../os/daemon/listen.ts";
import { appOf } from "./app.ts";
import { Feed } from "./feed.ts";
import { guard } from "./guard.ts";
import type { OpenSource } from "./source.ts";

const TOKEN_BYTES = 24;
const EVERY_ADDRESS = ["0.0.0.0", "::"];

export interface Dashboard {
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
