import { beforeAll, describe, expect, test } from "vitest";
import { ACCOUNT_CASES } from "./accounts-contract.ts";
import { PACKAGE_CASES } from "./packages-contract.ts";

/** Each of `packages` and `accounts` plays its contract's cases on a machine, and gives what they saw. */
export function systemContracts(kind, { packages, accounts }) {
  describe.each([
    ["package manager", PACKAGE_CASES, packages],
    ["account tools", ACCOUNT_CASES, accounts],
  ])(`the ${kind} %s`, (_, cases, play) => {
    let seen;
    beforeAll(async () => {
      seen = await play();
    });
    test.for(Object.keys(cases))("%s", (title) => expect(seen[title]).toEqual(cases[title].expected));
  });
}
