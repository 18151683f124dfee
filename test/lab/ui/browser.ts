import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const PATIENCE_MS = 90_000;

export function launchChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath =
    process.env.CHROMIUM ?? folders.map((each) => join(each, "chromium")).find(existsSync);
  if (!executablePath)
    throw new Error("There is no chromium on the PATH. Run test/lab/install-tools.sh, or set CHROMIUM.");
  return chromium.launch({ executablePath, args: FLAGS });
}

/** `troubles` gathers the page's errors, what its policy refused, and each request to another origin. */
export async function visit(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  const seen = { loads: 0, troubles: [] };
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("load", () => seen.loads++);
  page.on("pageerror", (error) => seen.troubles.push(String(error)));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && seen.troubles.push(message.text()),
  );
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) seen.troubles.push(request.url());
  });
  await page.goto(url);
  await page.getByRole("status").getByText("Live", { exact: true }).waitFor();
  return { page, seen };
}
