import * as z from "zod";
import { KERNEL, PRESENT } from "../../model/setting.ts";
import { converted, Refusal } from "./fields.ts";
import type { Kind } from "./kind.ts";

/** An argument passes through a shell script and then GRUB's own language, so it holds nothing that either reads. */
function parseArgument(argument: string): string | Refusal {
  if (/^\w[\w.,:=/@%+!^~()[\]-]{0,1023}$/.test(argument)) return argument;
  return new Refusal(
    "must be one argument that starts with a letter or a digit, of letters, digits and _ . , : = / @ % + ! ^ ~ ( ) [ ] -",
    "Give each argument as an item of its own.",
  );
}

export const kernelArguments: Kind<{ argument: string }> = {
  identity: "argument",
  short: {
    schema: () =>
      z
        .array(z.string())
        .describe(
          "Arguments of the kernel's command line, one an item, such as `[nosmt, console=ttyS0]`. Others are left alone. Spaces, quotes, a leading `-` and what a shell or GRUB would expand, such as `$`, are refused.",
        ),
    entries: (written) =>
      Array.isArray(written) ? written.map((argument: unknown, index) => [index, { argument }]) : [],
  },
  schema: () => z.strictObject({ argument: converted(z.string(), parseArgument) }),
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
