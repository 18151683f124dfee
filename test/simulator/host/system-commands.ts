// Runs the simulated package tools, account tools and jobs for the real drivers, which know them only by what they print.
import { sawJobFail } from "../oracle/system-witness.ts";
import { ACCOUNT_TOOLS } from "./accounts.ts";
import { APT_TOOLS } from "./apt.ts";
import { job } from "./job.ts";
import { exit, operandsOf } from "./tool.ts";

const TOOLS = { ...ACCOUNT_TOOLS, ...APT_TOOLS, job };

/** To exit 1 is how dpkg-query says that a package is not installed, so that fault would be a lie. */
const FATAL = 2;

const isQuery = ([name, ...words]) =>
  name === "getent" || name === "dpkg-query" || words.includes("--simulate") || words.includes("--verify");

const filesNamed = (words) =>
  /^--(listfiles|verify)$/.test(words[0]) ? `the files of ${operandsOf(words).join(" ")}` : undefined;

/** What a fault on the tool hits, where that is not the tool itself. */
const SUBJECTS = {
  dpkg: filesNamed,
  "dpkg-query": filesNamed,
  job: ([name]) => name,
  usermod: (words) => `user:${words.at(-1)}#${words[0].slice(2)}`,
  gpasswd: (words) => `user:${words[1]}#groups=${words.at(-1)}`,
  chpasswd: (_, { input }) => `user:${input.split(":")[0]}#passwordHash`,
};

function runTool(process, [name, ...words], timeoutMs, options) {
  const fault = process.commandFault(SUBJECTS[name]?.(words, options) ?? name, name);
  const { exitCode, ...output } =
    fault === "fails" || fault === "hangs" ? exit(FATAL) : TOOLS[name](process, words, options);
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
