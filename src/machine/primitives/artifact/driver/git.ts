// Git runs only in the state folder, on repositories that we made. It never runs in a checkout, which its owner controls.
import { randomUUID } from "node:crypto";
import {
  isCommit,
  withoutCredentials,
  type ArtifactClaim,
  type Checkout,
  type Resolution,
} from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import { DAY_MS } from "#model/duration.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { parentOf } from "#model/paths.ts";
import { NOT_FOUND, type CommandResult } from "../../../host/commands.ts";
import type { Host } from "../../../host/host.ts";
import { shelfPath } from "../../../store/content.ts";
import { makePrivateFolder, removeTree, syncFolders } from "../../../store/private-files.ts";
import { Impeded } from "../../driver/run.ts";
import { outsidePath, syncTree, walk } from "./disk.ts";

/** Git sets these for a hook, and they would turn our commands to the repository that the hook is of. */
const LOCAL_VARIABLES = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_COMMON_DIR",
  "GIT_NAMESPACE",
  "GIT_QUARANTINE_PATH",
];

const QUIET = {
  ...Object.fromEntries(LOCAL_VARIABLES.map((name) => [name, undefined])),
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
  LC_ALL: "C",
};

/** Root's own settings may hold a login, a proxy or a CA for fetching. They must not change what is checked out. */
const UNCONFIGURED = {
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  HOME: "/nonexistent",
  XDG_CONFIG_HOME: undefined,
};

const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
];

const LOGIN_HELPER =
  '!f() { printf "username=%s\\npassword=%s\\n" "$LIGHTFOOT_GIT_USER" "$LIGHTFOOT_GIT_PASSWORD"; }; f';

export function repositoryPath({ repository }: Checkout): string {
  return shelfPath("repositories", publicDigest(withoutCredentials(repository)).slice(0, 32));
}

/** One checkout's repository, and our mirror of it. */
export class Repository {
  readonly #host: Host;
  readonly #claim: ArtifactClaim;
  readonly #source: Checkout;
  readonly #mirror: string;

  constructor(host: Host, claim: ArtifactClaim, source: Checkout) {
    this.#host = host;
    this.#claim = claim;
    this.#source = source;
    this.#mirror = repositoryPath(source);
  }

  /** Asks only for names, and writes nothing. Undefined where the ref may be the start of a commit. */
  async lookUp(): Promise<Resolution | undefined> {
    const { ref, timeoutMs } = this.#source;
    const names =
      ref === "HEAD" || ref.startsWith("refs/") ? [ref] : [`refs/tags/${ref}`, `refs/heads/${ref}`];
    const wanted = names.flatMap((name) => [`${name}^{}`, name]);
    const output = await this.#remote(["--git-dir=/dev/null", "ls-remote"], wanted, timeoutMs);
    const commits = new Map(
      output.split("\n").map((line) => line.split("\t").toReversed() as [string, string]),
    );
    const name = wanted.find((each) => isCommit(commits.get(each) ?? ""));
    if (name !== undefined)
      return { commit: commits.get(name) ?? "", isBranch: !name.startsWith("refs/tags/") };
    if (/^[0-9a-f]{7,}$/.test(ref)) return undefined;
    throw this.#unknown();
  }

  /** Brings the commit into the mirror, and gives its whole id. */
  async fetch(commit: string): Promise<string> {
    const { files } = this.#host;
    // A loss of power may have left any of its files empty, so it is trusted only if its last fetch was synced.
    const whole = `${this.#mirror}/lightfoot-whole`;
    if (files.stat(whole) === undefined) await this.#begin(commit);
    let id = await this.#idOf(commit);
    if (id !== undefined && isCommit(commit) && files.stat(whole)) return id;
    if (files.stat(whole)) files.remove(whole);
    await syncFolders(files, [this.#mirror]);
    const fetch = [this.#gitDir(), "fetch", "--quiet", "--no-recurse-submodules"];
    try {
      await this.#remote(
        [...fetch, "--prune"],
        ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"],
        DAY_MS / 24,
      );
      // It may be on no branch, as that of a pull request is.
      if (isCommit(commit) && (await this.#idOf(commit)) === undefined)
        await this.#remote(fetch, [commit], DAY_MS / 24).catch(() => undefined);
    } finally {
      files.refresh();
      const isIdle = ![...walk(files, this.#mirror)].some((path) => path.endsWith(".lock"));
      await syncTree(files, this.#mirror);
      if (isIdle) files.create(whole, [], { mode: 0o600 });
    }
    id = await this.#idOf(commit);
    if (id === undefined) throw this.#unknown();
    return id;
  }

  /** Makes a whole clone with no local branch, with the commit checked out. */
  async clone(commit: string, path: string): Promise<void> {
    const { files } = this.#host;
    const partial = shelfPath("tmp", randomUUID());
    makePrivateFolder(files, parentOf(partial));
    const [mirror, clone] = [outsidePath(files, this.#mirror), outsidePath(files, partial)];
    try {
      await this.#local([
        "clone",
        "--quiet",
        "--no-checkout",
        "--template=",
        "--origin=origin",
        "--",
        mirror,
        clone,
      ]);
      await this.#local(["-C", clone, "checkout", "--quiet", "--detach", commit, "--"]);
      await this.#local(["-C", clone, "config", "--remove-section", "remote.origin"]);
      await syncTree(files, partial);
      makePrivateFolder(files, parentOf(path));
      files.rename(partial, path);
      await syncFolders(files, [parentOf(path)]);
    } finally {
      removeTree(files, partial);
    }
  }

  async #begin(commit: string): Promise<void> {
    const { files } = this.#host;
    removeTree(files, this.#mirror);
    makePrivateFolder(files, this.#mirror);
    const format = commit.length === 64 ? ["--object-format=sha256"] : [];
    await this.#local([
      "init",
      "--quiet",
      "--bare",
      "--template=",
      ...format,
      outsidePath(files, this.#mirror),
    ]);
    // A clone gets a local branch only if this one exists.
    await this.#local([this.#gitDir(), "symbolic-ref", "HEAD", "refs/heads/lightfoot-has-no-such-branch"]);
  }

  async #idOf(commit: string): Promise<string | undefined> {
    const words = [this.#gitDir(), "rev-parse", "--verify", "--quiet", `${commit}^{commit}`];
    const { ok, stdout } = await this.#run(words, UNCONFIGURED, DAY_MS);
    return ok ? stdout.trim() : undefined;
  }

  #gitDir(): string {
    return `--git-dir=${outsidePath(this.#host.files, this.#mirror)}`;
  }

  async #local(words: string[]): Promise<void> {
    const result = await this.#run(words, UNCONFIGURED, DAY_MS);
    this.#host.files.refresh();
    if (!result.ok) throw new Failure("CheckoutFailed", this.#explain("check out", result));
  }

  /** A login goes in the environment, since anyone can read a command line. */
  async #remote(words: string[], refs: string[], timeoutMs: number): Promise<string> {
    const { repository, timeoutMs: silenceMs } = this.#source;
    const url = /^https?:/i.test(repository) ? new URL(repository) : undefined;
    const hasLogin = url !== undefined && url.username + url.password !== "";
    const helper = hasLogin
      ? ["-c", "credential.helper=", "-c", `credential.${url.origin}.helper=${LOGIN_HELPER}`]
      : [];
    const environment = {
      GIT_HTTP_LOW_SPEED_LIMIT: "1",
      GIT_HTTP_LOW_SPEED_TIME: String(Math.ceil(silenceMs / 1000)),
      LIGHTFOOT_GIT_USER: url && decodeURIComponent(url.username),
      LIGHTFOOT_GIT_PASSWORD: url && decodeURIComponent(url.password),
    };
    const result = await this.#run(
      [...helper, ...words, "--", withoutCredentials(repository), ...refs],
      environment,
      timeoutMs,
    );
    if (!result.ok) throw new Impeded("CheckoutFailed", this.#explain("fetch", result));
    return result.stdout;
  }

  async #run(
    words: string[],
    variables: Record<string, string | undefined>,
    timeoutMs: number,
  ): Promise<CommandResult> {
    const argv = ["git", ...SETTINGS.flatMap((setting) => ["-c", setting]), ...words];
    const result = await this.#host.commands.run(argv, timeoutMs, {
      environment: { ...QUIET, ...variables },
    });
    if (result.ending !== NOT_FOUND) return result;
    throw new Impeded(
      "ToolMissing",
      `${this.#claim.path} needs git, which is not installed; add git to the module's packages`,
    );
  }

  #explain(verb: string, { ending, stderr }: CommandResult): string {
    const { path, origin } = this.#claim;
    const said = origin.sensitive
      ? []
      : stderr.split(/\r?\n/).filter((line) => line.trim() !== "" && !line.startsWith("remote:"));
    const lines = said.slice(0, 3).map((line) => line.replace(/\/\/\S*@/g, "//").slice(0, 300));
    return [`cannot ${verb} ${path}: git ${ending}`, ...lines].join("\n");
  }

  #unknown(): Failure {
    const { path, origin } = this.#claim;
    const ref = origin.sensitive ? "that ref" : this.#source.ref;
    return new Failure(
      "UnknownRef",
      `cannot fetch ${path}: its repository has no tag, branch or commit ${ref}`,
    );
  }
}
