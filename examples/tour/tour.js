// `npm start`: adopts a scratch copy of a machine that is already serving.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const program = process.argv[2] ?? join(import.meta.dirname, "../../dist/lightfoot.cjs");
const scratch = mkdtempSync(join(tmpdir(), "lightfoot-tour-"));
for (const folder of ["machine", "site"])
  cpSync(join(import.meta.dirname, folder), join(scratch, folder), { recursive: true });

const bold = (text) => (process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[1m${text}\x1b[22m` : text);
const say = (text) => console.log(`\n${bold(`# ${text}`)}`);

function lightfoot(expected, ...args) {
  console.log(`$ lightfoot ${args.join(" ")} --root machine\n`);
  const { status } = spawnSync(process.execPath, [program, ...args, "--root", "machine"], {
    cwd: scratch,
    stdio: ["ignore", "inherit", "inherit"],
  });
  if (status !== expected) throw new Error(`lightfoot exited ${status}`);
}

function shop(command) {
  const { status, stdout, stderr } = spawnSync(process.execPath, ["machine/opt/shop/shop.cjs", command], {
    cwd: scratch,
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout.trim();
}

function askShop(text) {
  say(text);
  console.log(`The shop answers: ${shop("status")}`);
}

shop("start");
try {
  askShop("A scratch machine is serving, from files that someone else wrote.");
  say("The plan says what will change, and what will stop.");
  lightfoot(0, "plan", "-f", "site");
  say("Apply. The greeting was there before us, so that module is held until a person takes it.");
  lightfoot(3, "apply", "-f", "site");
  askShop("Its file has a new key, but none that it reads. It is the same process.");
  say("Take the greeting. That is a value it uses, so it is restarted, once.");
  lightfoot(0, "take", "shop");
  askShop("The old greeting is kept, and a release gives it back.");
} finally {
  shop("stop");
}

say("The tour has stopped its shop. Try next:");
console.log(`
cd ${scratch}
alias lightfoot='node ${program}'
lightfoot status --root machine                        # the shop is down, and the status says so
lightfoot apply --root machine                         # starts it again; it ends by itself in 30 minutes
lightfoot explain /etc/shop/shop.json --root machine   # who owns each key, and who reads it
echo oops >> machine/etc/shop/reports.env; lightfoot status --root machine
lightfoot force reports --root machine                 # repairs that, once, and saves the edit
lightfoot history --root machine
lightfoot release shop reports network --root machine  # every file is as it was
`);
