// The dashboard's grid through a rollout over 1,000 machines, on a real API server. Needs the lab's Kubernetes and Chromium.
import { PretendAgents } from "./fleet-agents.js";
import { rollOut, startPool, untilUpdated } from "./fleet.js";
import { loadLab } from "./lab.js";
import { PROGRAM, processorSeconds } from "./measure.js";

const SIZE = 1000;

/** Runs in the page. */
function countRedraws() {
  window.redraws = 0;
  const changes = { subtree: true, childList: true, attributes: true, characterData: true };
  new MutationObserver(() => window.redraws++).observe(document.querySelector("main"), changes);
}

/** The processor time of the page's own thread, which other work on the machine does not add to. */
async function threadSeconds(session) {
  const { metrics } = await session.send("Performance.getMetrics");
  return metrics.find(({ name }) => name === "TaskDuration").value;
}

async function measure(cluster, ui, page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  await page.evaluate(countRedraws);
  const before = { page: await threadSeconds(session), ui: processorSeconds(ui.pid), at: performance.now() };
  await rollOut(cluster, SIZE);
  await page.getByRole("button", { name: `Updated ${SIZE}` }).waitFor();
  const [busy, seconds] = [
    (await threadSeconds(session)) - before.page,
    (performance.now() - before.at) / 1000,
  ];
  const redraws = await page.evaluate(() => window.redraws);
  return {
    machines: SIZE,
    "roll, s": +seconds.toFixed(1),
    redraws,
    "page CPU a redraw, ms": +((busy * 1000) / redraws).toFixed(1),
    "page busy, %": +((busy * 100) / seconds).toFixed(1),
    "ui CPU, s": +(processorSeconds(ui.pid) - before.ui).toFixed(1),
  };
}

export async function run() {
  const { startCluster, Daemon } = await loadLab("cluster.ts");
  const { launchChromium, visit } = await loadLab("../ui/browser.ts");
  const [cluster, browser] = [await startCluster(), await launchChromium()];
  const fleet = new PretendAgents(cluster, SIZE);
  let [controller, ui] = [];
  try {
    controller = await startPool(cluster, fleet, Daemon);
    await untilUpdated(cluster, SIZE, 1);
    ui = new Daemon([process.execPath, PROGRAM, "ui", "--kubeconfig", cluster.kubeconfig, "--listen", "0"]);
    const url = await ui.waitUntil("it has printed its address", () => /^http\S+/m.exec(ui.output)?.[0]);
    const { page } = await visit(browser, url, { viewport: { width: 1400, height: 1200 } });
    console.table([await measure(cluster, ui, page)]);
  } finally {
    await Promise.all([browser.close(), ui?.stop(), controller?.stop(), fleet.stop()]);
    await cluster.stop();
  }
}
