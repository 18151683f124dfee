import { expect, test } from "vitest";
import { accepted, importIn, refusals } from "./support.ts";

const compose = (text, files = {}, args = [], env = {}) =>
  importIn({ "compose.yaml": text, ...files }, ["compose.yaml", ...args], env);
const containerOf = (result) => accepted(result).documents[0].spec.containers[0];

const STACK = `services:
  web: {image: nginx, depends_on: [db], volumes: ["./www:/www:ro", "data:/data", "old:/old"], networks: [default, out]}
  db: {image: postgres, container_name: pg}
  debug: {image: busybox, profiles: [tools]}
volumes: {data: , old: {external: true}}
networks: {out: {external: {name: proxy}}}
`;

test("containers, networks and volumes keep the names that Compose gave them", async () => {
  const { specs, folder, stderr } = accepted(await compose(STACK));
  expect(specs).toEqual({
    "shop-web": {
      needs: ["shop-db"],
      containers: [
        {
          name: "shop-web-1",
          image: "nginx",
          volumes: [`${folder}/www:/www:ro`, "shop_data:/data", "old:/old"],
          networks: { shop_default: { aliases: ["web"] }, proxy: { aliases: ["web"] } },
        },
      ],
    },
    "shop-db": {
      containers: [{ name: "pg", image: "postgres", networks: { shop_default: { aliases: ["db"] } } }],
    },
  });
  expect(stderr).toContain("--profile tools");
});

test.each([
  [["--compatibility"], {}, "", "shop_web_1"],
  [["--dir", "/srv/Other.App"], {}, "", "otherapp-web-1"],
  [[], {}, "name: declared\n", "declared-web-1"],
  [[], { COMPOSE_PROJECT_NAME: "set" }, "name: declared\n", "set-web-1"],
  [["--name", "given"], { COMPOSE_PROJECT_NAME: "set" }, "", "given-web-1"],
])("with %j and %j the project is named as by Compose", async (args, env, top, name) => {
  expect(containerOf(await compose(top + STACK, {}, args, env)).name).toBe(name);
});

test("one service, or a profile, can be asked for", async () => {
  const one = accepted(await compose(STACK, { "compose.override.yaml": "" }, ["--service", "web"]));
  expect(one.documents.map(({ spec }) => spec.needs)).toEqual([undefined]);
  expect(one.stderr).toMatch(/compose.override.yaml was not read[^]*does not wait for db/);
  expect(Object.keys(accepted(await compose(STACK, {}, ["--profile", "tools"])).specs)).toContain(
    "shop-debug",
  );
  expect((await compose(STACK, {}, ["--service", "wbe"])).stderr).toContain("Did you mean web?");
});

test("variables come from the environment and then .env, and those that were used are named", async () => {
  const dotenv = `\ufeffA=file # why\r\nexport B="x\\n\${A} \\$A"\r\nC='$A'\r\nEMPTY=\r\nUNUSED=1`;
  const values = ["$A", "$B", "$C", "${EMPTY:-d}|${EMPTY-d}|${NO-${C}}", "${A:+y}${NO+n}", "$$A $ $1", "$NO"];
  const service = {
    image: "x",
    environment: Object.fromEntries(values.map((value, index) => [`V${index}`, value])),
  };
  const result = await compose({ services: { web: service } }, { ".env": dotenv }, [], { A: "shell" });
  expect(Object.values(containerOf(result).environment)).toEqual([
    "shell",
    "x\nshell $A",
    "$A",
    "d||$A",
    "y",
    "$A $ $1",
    "",
  ]);
  expect(result.stderr).toMatch(/values of A, B, C, EMPTY\n[^]*the variable NO is not set/);
});

test("an env file stays a file, with its values unprinted, unless only Compose could read it", async () => {
  const stack = "services: {web: {image: x, env_file: app.env, environment: {B: own}}}";
  const plain = await compose(stack, { "app.env": "# why\nA=hunter2\nB=b\n" });
  expect(containerOf(plain)).toMatchObject({
    env_file: [`${plain.folder}/app.env`],
    environment: { B: "own" },
  });
  expect(plain.output).not.toContain("hunter2");
  const { env_file: files, environment } = containerOf(await compose(stack, { "app.env": 'A="a b"\nB=b\n' }));
  expect([files, environment]).toEqual([undefined, { A: "a b", B: "own" }]);
});

test("what is unsupported is named with its line, or left out, with the service if it could not run without", async () => {
  const stack = `services:
  built: {build: .}
  web:
    image: nginx
    build: .
    volumes_from: [built]
    volumes: ["nfs:/data"]
    depends_on: {migrate: {condition: service_completed_successfully}}
  migrate: {image: x}
  tunnelled: {image: x, network_mode: "service:web"}
volumes:
  nfs: {driver_opts: {type: nfs}}
`;
  expect(refusals(await compose(stack)).map((line) => line.split(" is not supported")[0])).toEqual([
    "2: services.built.build",
    "5: services.web.build",
    "6: services.web.volumes_from",
    "8: services.web.depends_on.migrate.condition",
    "10: services.tunnelled.network_mode",
    "12: volumes.nfs.driver_opts",
  ]);
  const skipped = accepted(await compose(stack, {}, ["--skip-unsupported"]));
  expect(Object.keys(skipped.specs)).toEqual(["shop-web"]);
  expect(skipped.stderr.match(/warning: left out/g)).toHaveLength(6);
});

test.each([
  ["image: x, ports: [99999]", "services.web.ports has a value ([0]) that must have ports from 1 to 65535"],
  ["image: x, volumes: ['data:/d']", "uses data, which is not declared"],
  ["image: x, depends_on: [db]", "names a service that is not there"],
  ["image: '${TAG:?hunter2}'", "needs the variable TAG"],
  ["image: '${'", "has a ${ that does not start a variable"],
  ["extends: web", "goes round in a circle"],
  ["image: x, container_name: one, scale: 2", "more than one replica"],
  ["image: x, depends_on: {web: {condition: healthy}}", "must be one of service_started"],
  ["image: x, env_file: [{path: a, format: json}]", "must be raw"],
  ["extends: {service: db, flie: base.yaml}", "Did you mean file?"],
  ["user: app", "services.web.image is required"],
])("{%s} is refused", async (fields, message) => {
  const result = await compose(`services:\n  web: {${fields}}`);
  expect(refusals(result)).toContainEqual(expect.stringMatching(/^2: /));
  expect(result.stderr).toContain(message);
  expect(result.stderr).not.toContain("hunter2");
});

test("in a folder the override wins, though its name sorts first, and two projects are not merged", async () => {
  const web = (image) => `services: {web: {image: ${image}}}`;
  const pair = { "docker-compose.yml": web("base"), "docker-compose.override.yml": web("override") };
  expect(containerOf(await importIn(pair, ["."])).image).toBe("override");
  expect(accepted(await importIn(pair, Object.keys(pair).toSorted())).stderr).toContain(
    "docker-compose.yml overrides docker-compose.override.yml",
  );
  const two = { "a/compose.yaml": web("a"), "b/compose.yaml": web("b") };
  expect(refusals(await importIn(two, ["."]))).toEqual([expect.stringContaining("may not be one project")]);
  expect(accepted(await importIn(two, Object.keys(two))).stderr).toContain("is merged into a/compose.yaml");
});

test("a $PWD that is not the project's folder is named", async () => {
  const stack = 'services: {web: {image: x, volumes: ["$PWD/data:/data"]}}';
  const warned = async (...args) => accepted(await compose(stack, {}, args, { PWD: "/home/me" })).stderr;
  expect(await warned()).toContain("PWD stands for /home/me");
  expect(await warned("--dir", "/home/me")).toBe("");
});

test("a secret's other fields, and Compose's options with no Compose file, are not passed over", async () => {
  const stack = "services: {web: {image: x, secrets: [s]}}\nsecrets: {s: {file: s, template_driver: golang}}";
  expect(refusals(await compose(stack))).toEqual([expect.stringContaining("2: secrets.s.template_driver")]);
  expect(refusals(await compose("ignition: {version: 3.2.0}", {}, ["--service", "web"]))).toEqual([
    expect.stringContaining("no Compose file is given"),
  ]);
});
