/** What templates read as `machine.facts`. None of it changes by itself, since a change would restart its readers. */
export interface Facts {
  /** The `ID` of os-release. */
  os: string;
  family: string;
  /** This and `codename` are empty where the system has none. */
  version: string;
  codename: string;
  arch: string;
  cpus: number;
  memoryMB: number;
  addresses: string[];
}

export const FACT_NAMES = [
  "os",
  "family",
  "version",
  "codename",
  "arch",
  "cpus",
  "memoryMB",
  "addresses",
] as const satisfies (keyof Facts)[];

/** The computer that documents are rendered for. */
export interface HostInfo {
  hostname: string;
  /** Called only when a template reads a fact. Gives nothing if the Machine of that name is another computer. */
  facts?: (machine: string) => Partial<Facts> | undefined;
}

/** Each family, and the words in `ID` and `ID_LIKE` that tell it. */
const FAMILIES = {
  debian: /^(debian|ubuntu)$/,
  redhat: /^(rhel|fedora|centos)$/,
  suse: /^(suse|sles|opensuse.*)$/,
  arch: /^arch(linux)?$/,
  alpine: /^alpine$/,
};

/** os-release(5) allows only plain assignments, with or without quotes. */
export function systemOf(osRelease: string): Pick<Facts, "os" | "family" | "version" | "codename"> {
  const fields = new Map(
    Array.from(osRelease.matchAll(/^\s*(\w+)=(["']?)(.*?)\2\s*$/gm), ([, key, , value]) => [key, value]),
  );
  const os = fields.get("ID") || "linux";
  const kin = [os, ...(fields.get("ID_LIKE") ?? "").split(/\s+/)];
  const [family = os] = Object.entries(FAMILIES).find(([, words]) => kin.some((id) => words.test(id))) ?? [];
  return {
    os,
    family,
    version: fields.get("VERSION_ID") ?? "",
    codename: fields.get("VERSION_CODENAME") ?? "",
  };
}
