import * as z from "zod";
import type { OptionName } from "#model/container.ts";
import type { Value } from "#model/value.ts";
import { converted, flag, normalisePath, Refusal, word } from "../fields.ts";
import { addressIn, HOST_NAME } from "./networks.ts";
import { environment } from "./process.ts";
import { byteSize, timeoutOrZero } from "./resources.ts";

const NANOSECONDS_PER_MS = 1e6;

/** Compose also takes a number as text, since a variable can give nothing else. */
function wholeNumber(least: number): z.ZodType<number> {
  return converted(z.union([z.number(), z.string()]), (written) =>
    /^-?\d{1,15}$/.test(String(written)) && Number(written) >= least
      ? Number(written)
      : new Refusal(`must be a whole number, at least ${least}`),
  );
}

function oneOrMany(item: z.ZodType<string>): z.ZodType<string[]> {
  return converted(z.union([z.array(item), item]), (written) => [written].flat());
}

function matching(pattern: RegExp, message: string): z.ZodType<string> {
  return converted(word(), (text) => (pattern.test(text) ? text : new Refusal(message)));
}

function parseTest(test: string | string[]): string[] | Refusal {
  const words = typeof test === "string" ? ["CMD-SHELL", test] : test;
  if (words[0] === "NONE" || (/^CMD(-SHELL)?$/.test(words[0] ?? "") && words[1])) return words;
  return new Refusal("must be text for the image's shell, or a list that starts with CMD, CMD-SHELL or NONE");
}

function healthcheck(): z.ZodType<Value> {
  const length = converted(timeoutOrZero(), (ms) => ms * NANOSECONDS_PER_MS).optional();
  const written = z.strictObject({
    test: converted(z.union([z.string(), z.array(word())]), parseTest)
      .optional()
      .describe("Such as `[CMD, pg_isready]`, or text for the image's shell."),
    interval: length.describe("The time between checks."),
    timeout: length.describe("How long a check may take."),
    start_period: length.describe("How long failures are forgiven after a start."),
    start_interval: length.describe("The time between checks in that period."),
    retries: wholeNumber(0).optional().describe("How many failures in a row make it unhealthy."),
    disable: flag().optional().describe("Turns the image's own check off."),
  });
  return converted(written, (check) => {
    const fields = {
      Test: check.disable ? ["NONE"] : check.test,
      Interval: check.interval,
      Timeout: check.timeout,
      StartPeriod: check.start_period,
      StartInterval: check.start_interval,
      Retries: check.retries,
    };
    // To Docker, 0 means the image's value.
    return Object.fromEntries(Object.entries(fields).filter(([, value]) => value)) as Value;
  });
}

function tmpfs(): z.ZodType<Value> {
  return converted(oneOrMany(z.string()), (mounts) => {
    const pairs = mounts.map((mount) => mount.split(/:(.*)/s));
    if (pairs.some(([path = ""]) => normalisePath(path) instanceof Refusal))
      return new Refusal("must be absolute paths", "Write it like /run, or /tmp:size=64m.");
    return Object.fromEntries(pairs.map(([path = "", options = ""]) => [path, options]));
  });
}

function ulimits(): z.ZodType<Value> {
  const limit = wholeNumber(-1);
  const limits = z.record(
    z.string(),
    z.union([
      limit,
      z.strictObject({ soft: limit.describe("The soft limit."), hard: limit.describe("The hard limit.") }),
    ]),
  );
  return converted(limits, (all) =>
    Object.entries(all).map(([Name, each]) =>
      typeof each === "number"
        ? { Name, Soft: each, Hard: each }
        : { Name, Soft: each.soft, Hard: each.hard },
    ),
  );
}

/** Docker's own client replaces these before the daemon sees them. */
export function needsDockerClient(securityOption: string): boolean {
  return /^(seccomp[=:](?!unconfined$|builtin$)|systempaths[=:])/.test(securityOption);
}

function securityOption(): z.ZodType<string> {
  return converted(z.string().min(1), (option) =>
    needsDockerClient(option)
      ? new Refusal("cannot name a seccomp profile or systempaths, which only Docker's own client resolves")
      : option,
  );
}

/** Each schema outputs its value in the form that Docker's Engine API takes. */
export function optionFields(): Record<OptionName, z.ZodOptional<z.ZodType<Value>>> {
  const hostName = matching(HOST_NAME, "must be a host name");
  const address = converted(z.string(), (text) => addressIn(text) ?? new Refusal("must be an IP address"));
  const plain = matching(/^\S+$/, "must be one word");
  const field = (schema: z.ZodType<Value>, description: string): z.ZodOptional<z.ZodType<Value>> =>
    schema.optional().describe(description);
  return {
    cpu_shares: field(wholeNumber(2), "Its weight when CPUs are scarce."),
    dns: field(oneOrMany(address), "Its name servers."),
    dns_opt: field(z.array(plain), "Options for its resolver."),
    dns_search: field(oneOrMany(plain), "Its search domains."),
    domainname: field(hostName, "Its domain name."),
    group_add: field(z.array(plain), "More groups for its user."),
    healthcheck: field(
      healthcheck(),
      "Docker's own check, inside the container. A new container must pass it, or the old one returns.",
    ),
    hostname: field(hostName, "Its host name."),
    init: field(flag(), "Run an init process in it, to reap children."),
    ipc: field(z.enum(["host", "private", "shareable", "none"]), "Its IPC namespace."),
    mem_reservation: field(byteSize(), "A soft limit on its memory."),
    pid: field(z.enum(["host"]), "With `host`, it sees the machine's processes."),
    pids_limit: field(wholeNumber(1), "The most processes that it may have."),
    privileged: field(flag(), "Give it every capability and device."),
    read_only: field(flag(), "Mount its root read-only."),
    runtime: field(plain, "One of the daemon's runtimes."),
    security_opt: field(
      z.array(securityOption()),
      "Such as `no-new-privileges:true`. A seccomp profile's file and `systempaths` are refused.",
    ),
    shm_size: field(byteSize(), "The size of its `/dev/shm`."),
    stdin_open: field(flag(), "Keep its standard input open."),
    stop_signal: field(plain, "The signal that stops it."),
    sysctls: field(environment(), "Kernel settings of its own namespaces."),
    tmpfs: field(tmpfs(), "Folders in memory, such as `/run` or `/tmp:size=64m`."),
    tty: field(flag(), "Give it a terminal."),
    ulimits: field(ulimits(), "Each is a number, or two: `{ nofile: { soft: 1024, hard: 4096 } }`."),
  };
}
