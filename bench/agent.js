// The agent with 1,000 managed files: how soon it reports drift, what it costs idle, and whether it grows.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { processorSeconds, residentMegabytes } from "./measure.js";

const FILES = 1000;
const FOLDERS = 20;
const SAMPLES = 30;
const EVENTS = 10_000;
/** Two of the agent's full checks, at its default interval. */
const IDLE_MS = 120_000;
const NEIGHBOUR_MS = 10_000;
const PATIENCE_MS = 60_000;

const pathOf = (index) => `/etc/app/${index % FOLDERS}/${index}.conf`;
const contentOf = (index) => `# Settings of part ${index}\n${`option = value ${index}\n`.repeat(20)}`;

/** `program` is the build to measure. */
export async function run(program = join(import.meta.dirname, "../dist/lightfoot.cjs")) {
  const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-bench-"));
  const files = Array.from({ length: FILES }, (_, index) => ({
    path: pathOf(index),
    content: contentOf(index),
  }));
  const input = JSON.stringify({
    apiVersion: "lightfoot.dev/v1",
    kind: "Module",
    metadata: { name: "app" },
    spec: { files },
  });
  execFileSync(process.execPath, [program, "apply", "-f", "-", "--root", root], { input });
  const agent = new Agent(program, root);
  try {
    await agent.ready();
    console.log(`The agent, with ${FILES} managed files in ${FOLDERS} folders`);
    await measureDrift(agent);
    await measureIdle(agent);
    await measureGrowth(agent);
    await measureNeighbour(agent);
  } finally {
    await agent.stop();
    fs.rmSync(root, { recursive: true, force: true });
  }
}

class Agent {
  constructor(program, root) {
    this.root = root;
    this.child = spawn(process.execPath, [program, "agent", "--root", root, "--listen", "0"], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.closed = once(this.child, "close");
    this.lines = createInterface({ input: this.child.stdout });
  }

  async ready() {
    const [started] = await Promise.all([this.next({ event: "started" }), this.next({ state: "Ready" })]);
    this.address = started.address;
    await this.settled();
  }

  /** The next line of the log that has these fields, and when it reached us. */
  next(fields) {
    return new Promise((done, fail) => {
      const timer = setTimeout(
        () => fail(new Error(`The agent did not log ${JSON.stringify(fields)}`)),
        PATIENCE_MS,
      );
      const hear = (text) => {
        const line = JSON.parse(text);
        if (!Object.entries(fields).every(([name, value]) => line[name] === value)) return;
        clearTimeout(timer);
        this.lines.off("line", hear);
        done({ ...line, at: performance.now() });
      };
      this.lines.on("line", hear);
    });
  }

  async metric(name) {
    const text = await (await fetch(`http://${this.address}/metrics`)).text();
    const line = text.split("\n").find((each) => each.startsWith(`${name} `));
    return Number(line.slice(name.length));
  }

  passes = () => this.metric('lightfoot_passes_total{result="done"}');

  /** Until two seconds have gone by with no pass. */
  async settled() {
    for (let before; before !== (before = await this.passes());) await sleep(2000);
  }

  megabytes(field) {
    return residentMegabytes(this.child.pid, field);
  }

  /** The percentage of one core that it uses meanwhile. */
  async shareDuring(work) {
    const [began, used] = [performance.now(), processorSeconds(this.child.pid)];
    await work();
    return (100 * 1000 * (processorSeconds(this.child.pid) - used)) / (performance.now() - began);
  }

  write = (path, content) => fs.writeFileSync(this.root + path, content);

  stop() {
    this.child.kill();
    return this.closed;
  }
}

function print(what, figure, target = "") {
  console.log(`  ${what.padEnd(50)}${figure}${target ? `  (target: ${target})` : ""}`);
}

function spread(times) {
  const sorted = times.toSorted((a, b) => a - b).map(Math.round);
  return `median ${sorted[sorted.length >> 1]} ms, worst ${sorted.at(-1)} ms of ${sorted.length}`;
}

async function measureDrift(agent) {
  const [named, judged] = [[], []];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const index = (sample * 37) % FILES;
    const lines = Promise.all([agent.next({ event: "drift" }), agent.next({ state: "Drifted" })]);
    const began = performance.now();
    agent.write(pathOf(index), "edited\n");
    const [drift, state] = await lines;
    named.push(drift.at - began);
    judged.push(state.at - began);
    agent.write(pathOf(index), contentOf(index));
    await agent.next({ state: "Ready" });
    await sleep(200);
  }
  print("from an edit to the line that reports it", spread(named), "200 ms");
  print("from an edit to the module's new state", spread(judged));
}

async function measureIdle(agent) {
  await agent.settled();
  const share = await agent.shareDuring(() => sleep(IDLE_MS));
  print(`idle for ${IDLE_MS / 1000} s`, `${share.toFixed(2)}% of a core`, "0.5%");
  print("resident, idle", `${agent.megabytes().toFixed(1)} MB`, "80 MB");
}

/** In bursts that are slow enough for each to be heard of, and to get passes of its own. */
async function measureGrowth(agent) {
  const memory = async () => {
    await agent.settled();
    const heap = (await agent.metric("nodejs_heap_size_used_bytes")) / 1e6;
    return `${agent.megabytes().toFixed(1)} MB resident, ${heap.toFixed(1)} MB of heap`;
  };
  const heard = () => agent.metric("lightfoot_file_events_total");
  print("before the events", await memory());
  let index = 0;
  for (const round of [1, 2]) {
    const [events, passes] = [await heard(), await agent.passes()];
    while ((await heard()) - events < EVENTS) {
      const burst = Array.from({ length: 50 }, () => index++ % FILES);
      for (const each of burst) agent.write(pathOf(each), "edited\n");
      await sleep(150);
      for (const each of burst) agent.write(pathOf(each), contentOf(each));
      await sleep(150);
    }
    const figure = `${await memory()}; ${(await agent.passes()) - passes} passes`;
    print(`after ${round * EVENTS} events`, figure, "no growth");
  }
  print("resident, at its highest", `${agent.megabytes("VmHWM").toFixed(1)} MB`);
}

async function measureNeighbour(agent) {
  let writes = 0;
  const share = await agent.shareDuring(async () => {
    for (const until = performance.now() + NEIGHBOUR_MS; performance.now() < until; await sleep(1))
      for (let count = 0; count < 10; count++)
        fs.appendFileSync(`${agent.root}/etc/app/0/${writes++ % 2}.log`, ".");
  });
  print(
    `beside ${Math.round((writes * 1000) / NEIGHBOUR_MS)} writes a second to others' files`,
    `${share.toFixed(1)}% of a core`,
  );
}

if (process.argv[1] === import.meta.filename) await run(process.argv[2] && resolve(process.argv[2]));
