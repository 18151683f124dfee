// Makes the README's pictures from a real run on a lab host: `npm run pictures`. It needs root, the lab and Chromium.
import { join } from "node:path";
import { loadLab } from "../bench/lab.js";

const project = join(import.meta.dirname, "..");
const pictureAt = (name) => join(project, "docs/pictures", `${name}.png`);

/** The README's first module. */
const LOGS = `apiVersion: lightfoot.dev/v1
kind: Module
metadata: { name: logs }
spec:
  edits:
    - { path: /etc/docker/daemon.json, set: { log-driver: local } }
`;
const CONTAINERS = { web: "--restart=always", db: "--restart=no", "import-job": "--rm" };

const TERMINAL = `<style>
  pre { display: inline-block; max-width: 126ch; margin: 0; padding: 22px 26px; border-radius: 10px;
    background: #171a20; color: #e6e9ef; font: 14px/1.55 "DejaVu Sans Mono", monospace; white-space: pre-wrap }
  .c1 { font-weight: bold } .c2 { opacity: 0.65 } .c31 { color: #ff8a80 } .c32 { color: #5ccb8a }
  .c33 { color: #eab550 } .c35 { color: #c3a0fa } .c36 { color: #7db2ff }
</style>`;

/** Lightfoot ends each colour before the one around it, so they nest as elements do. */
function asHtml(output) {
  const [first, ...rest] = output.replaceAll("&", "&amp;").replaceAll("<", "&lt;").split("\x1b[");
  const tagOf = (_, code) => (code === "22" || code === "39" ? "</span>" : `<span class="c${code}">`);
  return first + rest.map((piece) => piece.replace(/^(\d+)m/, tagOf)).join("");
}

async function drawPlan(browser, host) {
  const output = await host.run("cd /root; FORCE_COLOR=1 lightfoot plan -f logs.yaml");
  const page = await browser.newPage({ deviceScaleFactor: 2 });
  await page.setContent(
    `${TERMINAL}<pre><span class="c2">$</span> sudo lightfoot plan -f logs.yaml\n${asHtml(output)}</pre>`,
  );
  await page.locator("pre").screenshot({ path: pictureAt("plan"), omitBackground: true });
}

async function drawGraph(browser, url, colorScheme) {
  const viewport = { width: 1100, height: 900 };
  const { page } = await visit(browser, url, { colorScheme, viewport, deviceScaleFactor: 2 });
  await page.getByRole("button", { name: "Container import-job: Stays down" }).waitFor();
  const { y, height } = await page.getByRole("region", { name: "Blast radius" }).boundingBox();
  const clip = { x: 0, y: 0, width: viewport.width, height: y + height + 14 };
  await page.screenshot({ path: pictureAt(`graph-${colorScheme}`), clip });
}

const { dashboardOn, launchChromium, startLab, visit } = await loadLab("../ui/on-host.ts");
const lab = await startLab({ dist: join(project, "dist") });
const browser = await launchChromium();
try {
  const host = await lab.host({ name: "edge-7" });
  const image = await host.importBusybox();
  for (const [name, flag] of Object.entries(CONTAINERS))
    await host.run(["docker", "run", "--detach", "--name", name, flag, image, "sleep", "1d"]);
  await host.write("/etc/docker/daemon.json", '{ "labels": ["rack=7"] }\n');
  await host.write("/root/logs.yaml", LOGS);
  await drawPlan(browser, host);
  const dashboard = await dashboardOn(lab, host, "-f", "logs.yaml");
  for (const colorScheme of ["light", "dark"]) await drawGraph(browser, dashboard.url, colorScheme);
  await dashboard.close();
} finally {
  await browser.close();
  await lab.stop();
}
console.log("The pictures are in docs/pictures.");
