// A small web service with its own start and stop commands. It reads its greeting once, at start.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { createServer } = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");

/** So that a forgotten tour leaves nothing running. */
const LIFE_MS = 30 * 60 * 1000;

process.chdir(`${__dirname}/../..`);
const RUN_FILE = "run/shop.json";
const readJson = (path) => JSON.parse(fs.readFileSync(path, "utf8"));

/** Gives undefined unless it is running. */
async function ask(path = "/") {
  try {
    const response = await fetch(`http://127.0.0.1:${readJson(RUN_FILE).port}${path}`);
    return await response.text();
  } catch {
    return undefined;
  }
}

async function until(isRunning) {
  for (let tries = 0; ((await ask()) !== undefined) !== isRunning; tries++) {
    if (tries === 200) throw new Error(`the shop did not ${isRunning ? "start" : "stop"}`);
    await sleep(25);
  }
}

const commands = {
  serve() {
    const { greeting } = readJson("etc/shop/shop.json");
    const server = createServer((request, response) => {
      response.end(`${greeting} (process ${process.pid})`, () => request.url === "/stop" && process.exit());
    });
    server.listen(0, "127.0.0.1", () => {
      fs.mkdirSync("run", { recursive: true });
      fs.writeFileSync(RUN_FILE, JSON.stringify(server.address()));
    });
    setTimeout(() => process.exit(), LIFE_MS);
  },
  async start() {
    spawn(process.execPath, [__filename, "serve"], { detached: true, stdio: "ignore" }).unref();
    await until(true);
  },
  async stop() {
    await ask("/stop");
    await until(false);
  },
  async restart() {
    await commands.stop();
    await commands.start();
  },
  async status() {
    const answer = await ask();
    console.log(answer ?? "The shop is not running.");
    process.exitCode = answer === undefined ? 1 : 0;
  },
  check() {
    if (!readJson("etc/shop/shop.json").greeting) throw new Error("the greeting is empty");
  },
};

Promise.resolve()
  .then(commands[process.argv[2]])
  .catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
