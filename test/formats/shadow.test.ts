import { describe, expect, it } from "vitest";
import { sshdShadow } from "../../src/formats/index.ts";

const INCLUDE = "Include sshd_config.d/*.conf\n";
const [YES, NO] = ["passwordauthentication yes\n", "PasswordAuthentication no\n"];

/** Paths are relative to /etc/ssh. */
function shadow(files, ours = "sshd_config", keyword = "PasswordAuthentication") {
  const disk = new Map(Object.entries(files).map(([name, text]) => [`/etc/ssh/${name}`, text]));
  const list = (folder) =>
    [...disk.keys()]
      .filter((path) => path.startsWith(`${folder}/`))
      .map((path) => path.slice(folder.length + 1).split("/")[0]);
  return sshdShadow(
    "/etc/ssh/sshd_config",
    keyword,
    (path) => disk.get(path),
    list,
    `/etc/ssh/${ours}`,
  )?.replace("/etc/ssh/", "");
}

describe("a value that sshd would pass over", () => {
  it("names the included file that sshd reads first", () => {
    const files = {
      sshd_config: INCLUDE + NO,
      "sshd_config.d/60-y.conf": YES,
      "sshd_config.d/50-x.conf": YES,
    };
    expect(shadow(files)).toBe("sshd_config.d/50-x.conf");
    expect(shadow(files, "sshd_config.d/60-y.conf")).toBe("sshd_config.d/50-x.conf");
    expect(shadow(files, "sshd_config.d/50-x.conf")).toBeUndefined();
  });

  it("is the included one where the main file speaks first", () => {
    const files = { sshd_config: NO + INCLUDE, "sshd_config.d/50-x.conf": YES };
    expect(shadow(files)).toBeUndefined();
    expect(shadow(files, "sshd_config.d/50-x.conf")).toBe("sshd_config");
  });

  it("follows nested, quoted and absolute Includes", () => {
    const files = {
      sshd_config: `Include none "/etc/ssh/[a-c]?/one"\n${NO}`,
      "b1/one": "Include two",
      two: YES,
    };
    expect(shadow(files)).toBe("two");
  });

  it("knows a keyword by its older name", () => {
    const files = { sshd_config: INCLUDE, "sshd_config.d/a.conf": "ChallengeResponseAuthentication yes" };
    expect(shadow(files, "sshd_config", "KbdInteractiveAuthentication")).toBe("sshd_config.d/a.conf");
  });

  it("is overridden by Match all, and by no other Match", () => {
    const files = (criteria) => ({
      sshd_config: NO + INCLUDE,
      "sshd_config.d/a.conf": `Match ${criteria}\n${YES}`,
    });
    expect(shadow(files("all"))).toBe("sshd_config.d/a.conf");
    expect(shadow(files("User a"))).toBeUndefined();
    expect(shadow({ sshd_config: `${NO}Match all\n${YES}` })).toBe("the Match all block of sshd_config");
  });

  it("is not shadowed by a hidden file, a backup, or another line of a list", () => {
    const files = {
      sshd_config: INCLUDE + NO,
      "sshd_config.d/.a.conf": YES,
      "sshd_config.d/a.conf~": YES,
      "sshd_config.d/p.conf": "Port 1",
    };
    expect(shadow(files)).toBeUndefined();
    expect(shadow(files, "sshd_config", "Port")).toBeUndefined();
  });

  it("refuses a file that includes itself", () => {
    expect(() => shadow({ sshd_config: "Include sshd_config\n" })).toThrow(/includes itself/);
  });
});
