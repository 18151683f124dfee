import { expect, onTestFinished, test } from "vitest";
import { asText, module } from "../../support/documents.ts";
import { daemonEdit, livedInHost, pids, runContainer, THEIR_SURVIVORS } from "../support/lived-in.ts";
import { dashboardOn } from "./on-host.ts";
import { focused, pages, shows, tab } from "./pages.ts";

const site = livedInHost();
const { open } = pages();

test("a cutover's graph names the container that would stay down, and the command that it shows does just that", async () => {
  const { lab, host } = site;
  await host.write(
    "/root/logs.yaml",
    asText(module("logs", daemonEdit({ "log-driver": "local", debug: true }))),
  );
  await host.run("systemd-run --unit=needs-docker --property=Requires=docker.service sleep 1d");
  const { url, close } = await dashboardOn(lab, host, "-f", "logs.yaml");
  onTestFinished(close);
  const page = await open(url, { permissions: ["clipboard-read", "clipboard-write"] });
  const graph = page.getByRole("region", { name: "Blast radius" });
  const box = (name) => graph.getByRole("button", { name, exact: true });
  const chain = [
    "Key log-driver: Needs a cutover",
    "File /etc/docker/daemon.json: Changes",
    "Service docker.service: Restarts",
    "Container their-rm: Stays down",
  ];
  const lefts = [];
  for (const name of chain) lefts.push((await box(name).boundingBox()).x);
  expect(lefts).toEqual([...new Set(lefts)].toSorted((a, b) => a - b));
  const names = await graph.locator(".thing").evaluateAll((all) => all.map(({ ariaLabel }) => ariaLabel));
  expect(names.filter((name) => !chain.includes(name)).toSorted()).toEqual([
    "Container their-always: Returns by itself",
    "Container their-no: Lightfoot starts it again",
    "Container their-on-failure: Lightfoot starts it again",
    "Container their-unless-stopped: Returns by itself",
    "Key debug: Needs a reload",
    "Service needs-docker.service: Returns by itself",
  ]);
  await shows(page.getByRole("alert"), "Would stay down: container their-rm.");

  await box(chain[0]).focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  const details = graph.getByRole("region", { name: "Details" });
  await shows(details, '+log-driver: "local"');
  await page.keyboard.press("Escape");
  await details.waitFor({ state: "detached" });
  expect(await focused(page)).toBe(chain[1]);
  await box(chain[3]).click();
  await shows(details, "It stops because docker.service restarts");

  await runContainer(host, "newcomer", "--rm");
  await box("Container newcomer: Stays down").waitFor();
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  expect(command).toMatch(/^lightfoot apply -f logs.yaml --approve \w{12}$/);
  await host.run(`cd /root; ${command}`);
  expect(Object.keys(await pids(host)).toSorted()).toEqual(THEIR_SURVIVORS);
  await page.getByRole("heading", { name: "Nothing to change" }).waitFor();
  await tab(page, "History").click();
  await shows(page.getByRole("main"), "stop their-rm");
});
