// docs/command-reference.md, from the commands themselves.
import { commandsOf, examplesOf } from "../../support/command-tree.ts";
import { anchorOf, code, NOTICE, page, seeAlso, table } from "./markdown.ts";

/** An option that this many commands take, in the same sense, is explained once. */
const COMMON_FROM = 4;

/** The page that tells when to use each command. */
const GUIDES = {
  validate: "documents.md#errors",
  plan: "disruption.md",
  apply: "commands.md#the-machine-keeps-your-documents",
  status: "states.md",
  take: "ownership.md#overrides",
  force: "ownership.md#overrides",
  release: "ownership.md#release",
  history: "recovery.md#history",
  rollback: "recovery.md#history",
  secret: "secrets.md",
  init: "adoption.md",
  import: "import.md",
  resume: "recovery.md#after-a-crash",
  agent: "agent.md",
  install: "fleets.md",
  controller: "fleets.md#the-controller",
  join: "fleets.md",
  programs: "programs.md",
  pool: "fleets.md#steering-a-pool",
  impact: "workloads.md#impact",
  ui: "dashboard.md",
  schema: "commands.md#editors-and-shells",
  completion: "commands.md#editors-and-shells",
};

function sentence(text) {
  const marked = text.replaceAll(/(?<![\w-])(--?[a-z][a-z-]*|\*\.age)/g, code);
  return `${marked.charAt(0).toUpperCase()}${marked.slice(1)}.`;
}

function rowOf(name, { description, argChoices }) {
  if (!description) throw new Error(`${name} needs a description in the help.`);
  const choices = argChoices ? ` One of ${argChoices.map(code).join(", ")}.` : "";
  return [code(name), sentence(description) + choices];
}

const senseOf = ({ flags, description }) => `${flags} ${description}`;

function commonOptions(commands) {
  const all = commands.flatMap(([, { options }]) => options);
  const count = (option) => all.filter((each) => senseOf(each) === senseOf(option)).length;
  const isCommon = (option) =>
    count(option) >= COMMON_FROM &&
    all.every((each) => each.long !== option.long || count(each) <= count(option));
  return new Map(all.filter(isCommon).map((option) => [senseOf(option), option]));
}

function section(name, command, common) {
  const [top, below] = name.split(" ");
  const guide = !below && GUIDES[top] ? ` ${seeAlso(GUIDES[top])}` : "";
  const heading = [`${below ? "###" : "##"} ${name}`, sentence(command.description()) + guide];
  if (command.commands.length > 0) return heading;
  const shared = command.options.filter((option) => common.has(senseOf(option)));
  const usage = command.usage().replace("[options]", "").match(/\S+/g) ?? [];
  const rows = [
    ...command.registeredArguments.map((argument, index) => rowOf(usage[index], argument)),
    ...command.options
      .filter((option) => !shared.includes(option))
      .map((option) => rowOf(option.flags, option)),
  ];
  return [
    heading,
    `\`\`\`sh\n${examplesOf(command).join("\n")}\n\`\`\``,
    rows.length > 0 && table(["Takes", "Meaning"], rows),
    shared.length > 0 &&
      `[Common options](#common-options): ${shared.map(({ long }) => code(long)).join(", ")}.`,
  ];
}

export function commandReference() {
  const commands = [...commandsOf()]
    .slice(1)
    .map(([path, command]) => [path.replace("lightfoot ", ""), command]);
  const common = commonOptions(commands);
  const tops = commands.filter(([name]) => !name.includes(" "));
  return page(
    NOTICE,
    "# Command reference",
    `Every command and option, as ${code("lightfoot help COMMAND")} shows them. [The command line](commands.md) has the exit codes and the JSON report.`,
    tops.map(([name]) => `[${code(name)}](#${anchorOf(name)})`).join(" · "),
    "## Common options",
    table(
      ["Option", "Meaning"],
      [...common.values()].map((option) => rowOf(option.flags, option)),
    ),
    commands.map(([name, command]) => section(name, command, common)),
  );
}
