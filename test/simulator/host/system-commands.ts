// Runs the simulated package tools, account tools and jobs for the real drivers, which know them only by what they print.
import { sawJobFail } from "../oracle/system-witness.ts";
import { ACCOUNT_TOOLS } from "./accounts.ts";
import { APT_TOOLS } from "./apt.ts";
import { job } from "./job.ts";
import { exit } from "./tool.ts";

const TOOLS = { ...ACCOUNT_TOOLS, ...APT_TOOLS, job };

const isQuery = ([name, ...words]) =>
  name === "getent" || name === "dpkg-query" || words.includes("--simulate") || words.includes("--verify");

function runTool(process, [name, ...words], timeoutMs, options) {
  const fault = process.commandFault(name === "job" ? words[0] : name, name);
  const { exitCode, ...output } =
    fault === "fails" || fault === "hangs" ? exit(1) : TOOLS[name](process, words, options);
  if (!fault || fault === "fails")
    return { ok: exitCode === 0, exitCode, ending: `exited ${exitCode}`, ...output };
  process.world.now += timeoutMs;
  return { ok: false, exitCode: undefined, ending: `timed out after ${timeoutMs / 1000}s`, ...output };
}

export function withSystemTools(process, commands) {
  return {
    async run(argv, timeoutMs, options = {}) {
      if (!Object.hasOwn(TOOLS, argv[0])) return commands.run(argv, timeoutMs, options);
      // Others act before an answer is read and not after, since no program can close the gap between a look and its act.
      if (isQuery(argv)) process.wait();
      const result = runTool(process, argv, timeoutMs, options);
      if (argv[0] === "job" && !result.ok) sawJobFail(process.world, argv[1]);
      if (!isQuery(argv)) process.wait();
      return result;
    },
  };
}
