import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";

const validate = (spec) =>
  lightfoot(["validate", "-f", "-"], {
    input: `apiVersion: lightfoot.dev/v1\nkind: Certificate\nmetadata: {name: ssl, namespace: shop}\nspec:\n  ${spec}\n`,
  });

test("validate accepts a Certificate", async () => {
  expect(await validate("{issuer: ca, dnsNames: [db.mesh], duration: 90d}")).toMatchObject({
    code: 0,
    stdout: "1 document, no errors.\n",
  });
});

test.each([
  ["dnsName: [db.mesh]", /:5:\d+: error: Certificate\/ssl: spec.dnsName .*\n.*dnsNames/],
  ["issuer: ssl", /:5:\d+: .*spec.issuer is the certificate itself/],
  ["template: true", /spec.template /],
  ["renewBefore: 100d", /shorter than duration/],
])("validate refuses a Certificate with %s", async (spec, message) => {
  expect(await validate(spec)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});
