import * as z from "zod";
import { KERNEL, PRESENT, SYSCTL_FILE, sysctlName, sysctlValue } from "#model/setting.ts";
import { converted, entry, flagOf, Refusal, word } from "./fields.ts";
import type { Kind } from "./kind.ts";

function parseName(written: string): string | Refusal {
  const isName = written.length <= 255 && /^\w+(?:[./][\w@:+-]+)+$/.test(written);
  return isName ? sysctlName(written) : new Refusal("is not the name of one setting, such as vm.swappiness");
}

function parseValue(written: string): string | Refusal {
  const value = sysctlValue(written);
  if (!/^[\t -~]{1,1024}$/.test(written.trim()) || value.endsWith("\\") || value === "{")
    return new Refusal("must have a value that is one short line of ASCII text");
  // A few settings take the words on and off.
  return /^(true|false|yes|no)$/i.test(value) ? String(Number(flagOf(value))) : value;
}

export const sysctl: Kind<{ name: string; value: string }> = {
  description:
    "Kernel settings, set now and at each boot, such as `{ net.ipv4.ip_forward: 1 }`. Write a dot inside a name as a slash: `net.ipv4.conf.eth0/7.rp_filter`. Patterns are refused. For a `when` or a `forEach`, write a list of entries instead.",
  identity: "name",
  short: {
    schema: () => z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
    entries: (written) =>
      typeof written === "object" && written !== null && !Array.isArray(written)
        ? Object.entries(written).map(([name, value]: [string, unknown]) => [name, { name, value }])
        : [],
  },
  schema: () =>
    entry({
      name: converted(z.string(), parseName).describe("The setting."),
      value: converted(word(), parseValue).describe("Its value."),
    }),
  lower({ name, value }, lowering) {
    const { origin } = lowering;
    const part = { type: "key" as const, path: [name] };
    lowering.claim({ primitive: "part", origin, path: SYSCTL_FILE, format: "ini/sysctl", part, value });
    lowering.claim({ primitive: "setting", origin, setting: { type: "sysctl", name }, value });
  },
};

/** An argument passes through a shell script and GRUB's language, so their special characters are refused. */
function parseArgument(argument: string): string | Refusal {
  if (/^\w[\w.,:=/@%+!^~()[\]-]{0,1023}$/.test(argument)) return argument;
  return new Refusal(
    "must be one argument that starts with a letter or a digit, of letters, digits and _ . , : = / @ % + ! ^ ~ ( ) [ ] -",
    "Give each argument as an item of its own.",
  );
}

export const kernelArguments: Kind<{ argument: string }> = {
  description:
    "Arguments of the kernel's command line, one an item, such as `[nosmt, console=ttyS0]`. Others are left alone. Spaces, quotes, a leading `-` and what a shell or GRUB would expand, such as `$`, are refused.",
  identity: "argument",
  bare: true,
  schema: () => entry({ argument: converted(z.string(), parseArgument).describe("The argument.") }),
  lower({ argument }, lowering) {
    const { origin } = lowering;
    const setting = { type: "kernelArgument", name: argument } as const;
    lowering.claim({ primitive: "setting", origin, setting, value: PRESENT });
    lowering.consumer({
      type: "commands",
      name: KERNEL,
      modules: [origin.module],
      reads: [],
      validate: [],
      health: [],
      sensitive: false,
    });
  },
};
