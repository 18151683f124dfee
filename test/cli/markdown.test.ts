import { expect, test } from "vitest";
import { loggingService, module, secret } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const markdown = (machine, documents, ...args) =>
  machine.given("plan", documents, "--format", "markdown", ...args);

test("a plan has its verdict, a table of disruptions, what waits, and folded diffs with no secret", async () => {
  const machine = new Machine();
  const app = (port) =>
    module("app", {
      files: [
        { path: "/etc/app", content: `name = a\nport = ${port}\n` },
        { path: "/etc/key", template: true, content: `${port} {{ secrets.s.k }}` },
      ],
      services: [loggingService("app", ["/etc/app"])],
    });
  await machine.apply([app(1), secret("s", { k: "hunter2" })]);
  const result = await markdown(
    machine,
    [app(2), module("motd", { files: [{ path: "/etc/motd", content: "Hi\n" }] })],
    "--allow",
    "reload",
  );
  expect(result.code).toBe(3);
  expect(result.stdout.replace(/approve [0-9a-f]{12}/, "approve ID")).toMatchInlineSnapshot(`
    "### Lightfoot plan: something restarts

    Plan: 3 to update; 1 restart (level restart). 2 modules: 1 AwaitingApproval, 1 Held.

    | Action | Target | Because | Afterwards | Module |
    |---|---|---|---|---|
    | restart | \`app\` | \`/etc/app changed\` |  | \`app\` |

    - **AwaitingApproval** \`app\`: \`must restart app\`
    - **Held** \`motd\`: \`found /etc/motd already there, and different\`

    To approve this plan once: \`--approve ID\`

    <details><summary><code>app</code>: 2 changes</summary>

    \`\`\`diff
    ~ /etc/app
          name = a
    -     port = 1
    +     port = 2
    ~ /etc/key
        (not shown: it holds a secret)
    \`\`\`

    </details>

    <details><summary><code>motd</code>: 1 change</summary>

    \`\`\`diff
    ~ /etc/motd  found here, and different
    -     Welcome
    +     Hi
    \`\`\`

    </details>
    "
  `);
});

test("text from documents stays inside code", async () => {
  const machine = new Machine();
  const path = "/etc/a|b`c<img src=x>@all";
  const app = (content) =>
    module("app", { files: [{ path, content }], services: [loggingService("app", [path])] });
  await machine.apply(app("a\n"));
  const { stdout } = await markdown(machine, app("````\n</details>\n# heading\n"));
  expect(stdout).toContain("| `` /etc/a\\|b`c<img src=x>@all");
  const outsideCode = stdout.replace(/^(`{5})diff\n[^]*?\n\1$/m, "").replace(/(`+).*?\1/g, "");
  expect(outsideCode).not.toMatch(/img|@all|heading/);
  expect(outsideCode.match(/<\/details>/g)).toHaveLength(1);
});

test("a large plan fits in a comment, and says what it left out", async () => {
  const modules = Array.from({ length: 40 }, (_, number) =>
    module(`m${number}`, {
      files: Array.from({ length: 30 }, (_, index) => ({
        path: `/${number}/${index}`,
        content: "x".repeat(100),
      })),
    }),
  );
  const machine = new Machine();
  const { stdout } = await markdown(machine, modules);
  expect(stdout.length).toBeLessThan(65_536);
  expect(stdout).toMatch(/and \d+ more modules; --verbose lists them/);
  expect((await markdown(machine, modules, "--verbose")).stdout.match(/<details>/g)).toHaveLength(40);
});
