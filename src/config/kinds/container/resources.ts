import * as z from "zod";
import { capabilityName, type Device, type RestartPolicy } from "#model/container.ts";
import { converted, normalisePath, Refusal, timeout } from "../fields.ts";

const MIN_MEMORY_BYTES = 6 * 1024 * 1024;
const MIN_CPUS = 0.01;

const textOrNumber = (): z.ZodType<string | number> => z.union([z.string(), z.number()]);

function parseSize(size: string | number): number | Refusal {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/.exec(String(size).toLowerCase());
  const bytes = Math.floor(Number(match?.[1]) * 1024 ** " kmgt".indexOf(match?.[2] ?? " "));
  return Number.isSafeInteger(bytes) ? bytes : new Refusal("must be a size", "Write it like 512m or 2g.");
}

export function byteSize(): z.ZodType<number> {
  return converted(textOrNumber(), parseSize);
}

export function memoryLimit(): z.ZodType<number> {
  return converted(byteSize(), (bytes) =>
    bytes === 0 || bytes >= MIN_MEMORY_BYTES
      ? bytes
      : new Refusal(
          "must be at least 6m, or 0 for no limit",
          "A bare number is in bytes. Write it like 512m.",
        ),
  );
}

/** In billionths of a CPU. */
export function cpuLimit(): z.ZodType<number> {
  return converted(textOrNumber(), (written) => {
    const cpus = /^\d{0,5}\.?\d{1,9}$/.test(String(written)) ? Number(written) : Number.NaN;
    const nanoCpus = Math.round(cpus * 1e9);
    if (cpus === 0 || (cpus >= MIN_CPUS && Number.isSafeInteger(nanoCpus))) return nanoCpus;
    return new Refusal(`must be a number of CPUs from ${MIN_CPUS}, or 0 for no limit`, "Write it like 1.5.");
  });
}

/** In whole seconds, which is all that Docker takes. */
export function gracePeriod(): z.ZodType<number> {
  return converted(timeoutOrZero(), (ms) => Math.ceil(ms / 1000));
}

/** In milliseconds. */
export function timeoutOrZero(): z.ZodType<number> {
  return converted(textOrNumber(), (written) => {
    const ms = /^0s?$/.test(String(written)) ? 0 : timeout().safeParse(written).data;
    if (ms !== undefined) return ms;
    return new Refusal("must be a length of time with its unit, up to 24h", "Write it like 10s or 1m30s.");
  });
}

export function restartPolicy(): z.ZodType<RestartPolicy> {
  return converted(z.union([z.string(), z.boolean()]), (written): RestartPolicy | Refusal => {
    // To YAML 1.1, a bare `no` is false.
    if (written === false || written === "no") return "no";
    if (written === "always" || written === "unless-stopped") return written;
    const match = /^on-failure(?::(\d{1,9}))?$/.exec(String(written));
    if (!match) return new Refusal("must be no, always, unless-stopped, on-failure or on-failure:COUNT");
    const retries = Number(match[1] ?? 0);
    return retries === 0 ? "on-failure" : `on-failure:${retries}`;
  });
}

export function capabilities(): z.ZodType<string[]> {
  return z.array(
    converted(z.string(), (spelling) =>
      /^[a-z_]+$/i.test(spelling)
        ? capabilityName(spelling)
        : new Refusal("must be one capability", "Write it like NET_ADMIN or ALL."),
    ),
  );
}

function deviceOf(written: { source: string; target?: string; permissions?: string }): Device | Refusal {
  const { permissions = "rwm" } = written;
  const source = normalisePath(written.source);
  const target = normalisePath(written.target ?? written.source);
  if (typeof source === "string" && typeof target === "string" && /^(?!.*(.).*\1)[rwm]+$/.test(permissions)) {
    return { source, target, permissions };
  }
  const hint = "Write it like /dev/ttyUSB0, /dev/ttyUSB0:/dev/modem or /dev/sda:/dev/xvda:r.";
  return new Refusal("must be a device's path, then optionally its path inside and some of r, w and m", hint);
}

export function devices(): z.ZodType<Device[]> {
  const long = z.strictObject({
    source: z.string().describe("The device on the machine."),
    target: z.string().optional().describe("Its path in the container. The default is the same."),
    permissions: z.string().optional().describe("Some of `r`, `w` and `m`. The default is all three."),
  });
  return z.array(
    converted(z.union([z.string(), long]), (device) => {
      if (typeof device !== "string") return deviceOf(device);
      const [source = "", ...rest] = device.split(":");
      const target = rest[0]?.startsWith("/") ? rest.shift() : undefined;
      return deviceOf({ source, target, permissions: rest.length === 0 ? undefined : rest.join(":") });
    }),
  );
}
