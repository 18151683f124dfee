// A machine cannot gain a secret by lying about its facts.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Site } from "./rendering.ts";

const SECRETS = { db: { debian: "CANARY-one", redhat: "CANARY-two" } };
const PASSWORD = "{{ secrets.db.debian }}";
const IS_DEBIAN = 'machine.facts.family == "debian"';
const FACTS = { family: "debian", cpus: 6, addresses: ["10.0.0.1"] };
const VARS = { byFamily: { debian: { on: true }, redhat: {} } };

const file = (content, more = {}) => ({ path: "/etc/out", template: true, content, ...more });
const printing = (content) => ({ files: [file(content)] });
const using = (given, more = {}) => ({ use: [{ recipe: "r", with: given, ...more }] });
const ANY = { x: { optional: true }, password: { optional: true } };
const recipeOf = (content, more = {}) => ({ parameters: ANY, ...printing(content), ...more });
const certificate = (more) => ({ certificates: [{ name: "tls", template: true, ...more }] });

async function rendered(spec, r, { facts = FACTS, declared } = {}) {
  const machines = { a: { vars: VARS, facts: declared } };
  const site = new Site({
    machines,
    secrets: SECRETS,
    modules: { m: spec },
    recipes: r ? { r } : {},
    facts: { a: facts },
  });
  return { sent: (await site.render()).sent.a, minted: [...site.held.keys()] };
}

/** A module, and the recipe that it uses. */
const GAINS = {
  "a module's when": [{ when: IS_DEBIAN, ...printing(PASSWORD) }],
  "an entry's when": [{ files: [file(PASSWORD, { when: IS_DEBIAN })] }],
  "a when that reads the item": [
    { files: [file(PASSWORD, { forEach: ["debian"], when: "item == machine.facts.family" })] },
  ],
  "a use's when": [using({}, { when: IS_DEBIAN }), recipeOf(PASSWORD)],
  "a loop over a fact": [{ files: [file(PASSWORD, { forEach: "machine.facts.addresses" })] }],
  "a guess in a when": [{ files: [file("yes", { when: "secrets.db.debian != machine.facts.family" })] }],
  "a branch": [printing(`{% if ${IS_DEBIAN} %}${PASSWORD}{% endif %}`)],
  "an else": [printing(`{% case machine.facts.family %}{% when "x" %}{% else %}${PASSWORD}{% endcase %}`)],
  "an index": [printing("{{ secrets.db[machine.facts.family] }}")],
  "a filter's argument": [printing("{{ secrets.db.debian | slice: 0, machine.facts.cpus }}")],
  "a hashed secret, also printed": [
    printing(`{% assign p = secrets.db.debian %}{{ p | sha256 }}{% if ${IS_DEBIAN} %}{{ p }}{% endif %}`),
  ],
  "a branch that is not taken": [
    printing(
      `{% assign on = true %}{% unless ${IS_DEBIAN} %}{% assign on = false %}{% endunless %}{% if on %}${PASSWORD}{% endif %}`,
    ),
  ],
  "a break that is not taken": [
    printing(
      `{% for i in (1..1) %}{% if true %}{% unless ${IS_DEBIAN} %}{% break %}{% endunless %}{% endif %}${PASSWORD}{% endfor %}`,
    ),
  ],
  "a capture": [printing("{% capture key %}{{ machine.facts.family }}{% endcapture %}{{ secrets.db[key] }}")],
  "a loop's variable": [
    printing(`{% for pair in secrets.db %}{% if ${IS_DEBIAN} %}{{ pair[1] }}{% endif %}{% endfor %}`),
  ],
  "a loop that goes on": [
    printing(
      `{% unless ${IS_DEBIAN} %}{% for i in (1..1) %}{% endfor %}{% endunless %}{% for i in (1..1) offset: continue %}${PASSWORD}{% endfor %}`,
    ),
  ],
  "a filter's expression": [
    printing(`{{ secrets.db.debian | split: "-" | where_exp: "p", "p != machine.facts.family" | join }}`),
  ],
  "a parameter as a condition": [
    using({ x: `{{ ${IS_DEBIAN} }}` }),
    recipeOf(`{% if params.x %}${PASSWORD}{% endif %}`),
  ],
  "a parameter as the secret": [
    using({ password: PASSWORD }),
    recipeOf(`{% if ${IS_DEBIAN} %}{{ params.password }}{% endif %}`),
  ],
  "a parameter that is left out": [
    using({ x: "{{ machine.vars[machine.facts.family] | default: nil }}" }),
    recipeOf("{{ params.x }}", { parameters: { x: { default: PASSWORD } } }),
  ],
  "a whole with": [
    using("{{ machine.vars.byFamily[machine.facts.family] }}"),
    recipeOf(`{% if params.on %}${PASSWORD}{% endif %}`, { parameters: { on: { default: false } } }),
  ],
  "a checked list of facts": [
    using({ x: "{{ machine.facts }}" }),
    recipeOf(`{% if params.x.addresses.size == 1 %}${PASSWORD}{% endif %}`, {
      parameters: {
        x: { properties: { addresses: { items: { type: "string" } } }, additionalProperties: true },
      },
    }),
  ],
  "a key that a recipe's variable lacks, read twice": [
    using({}),
    recipeOf(`{{ vars.own.on }}{% unless vars.own.off %}${PASSWORD}{% endunless %}`, {
      vars: { own: "{{ machine.vars.byFamily[machine.facts.family] }}" },
    }),
  ],
  "a certificate's addresses": [certificate({ ipAddresses: "{{ machine.facts.addresses }}" })],
  "a certificate's names": [
    using({ x: "{{ machine.facts.family }}" }),
    { parameters: ANY, ...certificate({ dnsNames: ["{{ params.x }}.lan"] }) },
  ],
  "a generated password": [{ secrets: [{ name: "made", when: IS_DEBIAN, generate: { key: {} } }] }],
  "a sensitive entry": [
    { files: [{ path: "/etc/out", content: "CANARY", sensitive: true, when: IS_DEBIAN }] },
  ],
};

test.each(Object.entries(GAINS))(
  "%s gives no secret, unless the Machine declares the fact",
  async (_name, [spec, recipe]) => {
    const facts = { os: "debian", version: "12", codename: "", arch: "amd64", memoryMB: 1, ...FACTS };
    const { sent, minted } = await rendered(spec, recipe, { facts });
    expect(sent).toMatch(/^RenderFailed: .*depends on machine\.facts\.\w+, which a machine could lie about/);
    expect([sent.includes("CANARY"), minted]).toEqual([false, []]);
    expect((await rendered(spec, recipe, { facts: {}, declared: facts })).sent).toMatch(/^\{"id"/);
  },
);

const HONEST = {
  "a package by family": [{ packages: [{ name: "certbot", when: IS_DEBIAN }], ...printing(PASSWORD) }],
  "both in one text": [
    printing(
      `workers={{ machine.facts.cpus }}\n{% if ${IS_DEBIAN} %}user=www-data{% endif %}\npassword=${PASSWORD}`,
    ),
  ],
  "both in one loop": [
    printing(
      `{% assign n = machine.facts.cpus | times: 2 %}{% for pair in secrets.db %}{{ pair[1] }} {{ n }}{% endfor %}`,
    ),
  ],
  "a search among the addresses": [
    printing(
      `{% for a in machine.facts.addresses %}{% if a contains "10." %}{{ a }}{% break %}{% endif %}{% endfor %} ${PASSWORD}`,
    ),
  ],
  "a recipe that requires a family, and takes its path from one": [
    using({ x: "{{ machine.facts.cpus }}", password: PASSWORD }),
    {
      parameters: ANY,
      requires: [{ that: IS_DEBIAN, message: "only Debian" }],
      vars: { folder: `{% if ${IS_DEBIAN} %}/etc/a{% else %}/etc/b{% endif %}` },
      files: [
        {
          path: "{{ vars.folder }}/conf",
          when: "params.password",
          content: "{{ params.x }} {{ params.password }}",
        },
      ],
    },
  ],
  "a CA's certificate by family": [
    {
      certificates: [{ name: "ca", isCA: true }],
      files: [file(PASSWORD), file('{{ secrets.ca["ca.crt"] }}', { path: "/etc/ca.crt", when: IS_DEBIAN })],
    },
  ],
};

test.each(Object.entries(HONEST))("%s is sent", async (_name, [spec, recipe]) => {
  expect((await rendered(spec, recipe)).sent).toMatch(/^\{"id".*CANARY-one/);
});

test("no template reads another machine's facts", async () => {
  expect((await rendered(printing("{{ machines[0].facts.family }}"))).sent).toContain(
    "machines[0].facts.family, which is missing",
  );
});

test("whatever a template does, the revisions that it gives for any facts hold the same secrets", async () => {
  const variable = fc.constantFrom("a", "b");
  const value = fc.oneof(
    variable,
    fc.constantFrom(
      "machine.facts.family",
      "secrets.db.debian",
      "secrets.db.redhat",
      '"debian"',
      "secrets.db[a]",
    ),
  );
  const condition = fc
    .constantFrom("a", "b", "machine.facts.family")
    .chain((left) => fc.constantFrom(`${left} == "debian"`, `${left} != "debian"`));
  const { body } = fc.letrec((tie) => ({
    body: fc.array(tie("node"), { minLength: 1, maxLength: 4 }).map((nodes) => nodes.join(" ")),
    node: fc.oneof(
      { maxDepth: 2 },
      value.map((each) => `{{ ${each} | default: "" }}`),
      fc.tuple(variable, value).map(([name, each]) => `{% assign ${name} = ${each} | default: "" %}`),
      fc
        .tuple(condition, fc.constantFrom("break", "continue"))
        .map(([when, tag]) => `{% if ${when} %}{% ${tag} %}{% endif %}`),
      fc.tuple(condition, tie("body")).map(([when, inner]) => `{% if ${when} %}${inner}{% endif %}`),
      fc.tuple(variable, tie("body")).map(([name, inner]) => `{% capture ${name} %}${inner}{% endcapture %}`),
      tie("body").map((inner) => `{% for i in (1..2) %}${inner}{% endfor %}`),
    ),
  }));
  const facts = Object.fromEntries(["debian", "redhat", "suse"].map((family) => [family, { family }]));
  const secretsIn = (sent) => [...new Set(sent.match(/CANARY-\w{3}/g))].toSorted().join();
  const seen = { refused: 0, withBoth: 0 };
  await fc.assert(
    fc.asyncProperty(body, async (text) => {
      const modules = { m: printing(`{% assign a = "debian" %}{% assign b = "x" %}${text}.`) };
      const machines = (declared) =>
        Object.fromEntries(Object.keys(facts).map((name) => [name, { facts: declared[name] }]));
      const { sent } = await new Site({ machines: machines({}), secrets: SECRETS, modules, facts }).render();
      // Declared facts are believed, so these show what each machine would be due.
      const due = (await new Site({ machines: machines(facts), secrets: SECRETS, modules }).render()).sent;
      for (const revision of Object.values(sent)) {
        if (revision.startsWith("RenderFailed")) seen.refused++;
        else if (secretsIn(revision) && text.includes("facts")) seen.withBoth++;
        for (const secret of revision.match(/CANARY-\w{3}/g) ?? [])
          for (const honest of Object.values(due)) expect(honest).toContain(secret);
      }
    }),
    { seed: 17, numRuns: 200 },
  );
  expect(Math.min(seen.refused, seen.withBoth)).toBeGreaterThan(30);
});
