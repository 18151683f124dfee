import { expect, test } from "vitest";
import { PlanGraph } from "../../src/apps/web/page/plan/graph-model.ts";
import { layOut } from "../../src/apps/web/page/plan/layout.ts";

const change = (resource, more = {}) => ({ module: "m", resource, action: "update", ...more });
const restart = (target, causes) => ({ target, action: "restart", collateral: false, causes });
const follower = (target, follows, returns = "itself") => ({
  target,
  action: "restart",
  collateral: true,
  follows,
  returns,
});
const fates = ({ things }) =>
  Object.fromEntries([...things.values()].map(({ name, mark }) => [name, mark.label]));
const links = ({ things, edges }) =>
  [...edges].flatMap(([from, own]) =>
    [...own].map((to) => `${things.get(from).name} > ${things.get(to).name}`),
  );

test("each key has the level that it needs, and collateral hangs on what takes it along", () => {
  const resource = "file:/a";
  const graph = new PlanGraph(
    [change(resource, { keys: ["loud", "mild", "unread"] })],
    [
      restart("service:a", [
        { resource, keys: ["loud"], onChange: "restart" },
        { resource, keys: ["mild"], onChange: "reload" },
      ]),
      follower("service:b", "service:a"),
      follower("container:c", "service:b", "never"),
    ],
  );
  expect(fates(graph)).toEqual({
    loud: "Needs a cutover",
    mild: "Needs a reload",
    unread: "Disturbs nothing",
    "/a": "Changes",
    a: "Restarts",
    b: "Returns by itself",
    c: "Stays down",
  });
  expect(links(graph).toSorted()).toEqual([
    "/a > a",
    "a > b",
    "b > c",
    "loud > /a",
    "mild > /a",
    "unread > /a",
  ]);
  const chain = (name) => {
    const things = [...graph.things.values()];
    const ids = graph.chainOf(things.find((thing) => thing.name === name));
    return things.flatMap((thing) => (ids.has(thing.id) ? thing.name : [])).toSorted();
  };
  expect(chain("unread")).toEqual(["/a", "unread"]);
  for (const name of ["c", "/a"]) expect(chain(name).includes("unread")).toBe(name === "/a");
  expect(chain("loud")).toEqual(["/a", "a", "b", "c", "loud"]);
});

test("a container that is changed and recreated is one box, and a unit that starts leads to what it stops", () => {
  const graph = new PlanGraph(
    [change("container:web", { keys: ["image"] }), change("service:new", { state: "running" })],
    [
      {
        ...restart("container:web", [{ resource: "container:web", keys: ["image"], onChange: "recreate" }]),
        action: "recreate",
      },
      follower("service:old", "service:new", "never"),
    ],
  );
  expect(fates(graph)).toEqual({
    image: "Needs a restart",
    web: "Is recreated",
    new: "Starts",
    old: "Stays down",
  });
  expect(links(graph).toSorted()).toEqual(["image > web", "new > old"]);
});

test("ten thousand changes share boxes, all that stops keeps its own, and no two overlap", () => {
  const changes = Array.from({ length: 10_000 }, (_, index) => change(`file:/f${index}`));
  const causes = changes.slice(0, 5000).map(({ resource }) => ({ resource, onChange: "restart" }));
  const stopped = Array.from({ length: 200 }, (_, index) =>
    follower(`container:c${index}`, "service:constructor"),
  );
  const { nodes } = layOut(new PlanGraph(changes, [restart("service:constructor", causes), ...stopped]));
  expect(nodes.filter(({ thing }) => thing.kind === "Container")).toHaveLength(200);
  expect(nodes.length).toBeLessThan(220);
  expect(nodes.flatMap(({ thing }) => thing.changes)).toHaveLength(10_000);
  const overlaps = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  expect(nodes.filter((a) => nodes.some((b) => a !== b && overlaps(a.box, b.box)))).toEqual([]);
});

test("clients hang on what they are connected to, and the quieter ones share a box", () => {
  const clients = [
    { from: "container:shop", port: 5432, connections: 9 },
    { from: "container:shop", socket: "/run/db.sock", connections: 1 },
    ...["web-2", "service:api.service", "10.0.0.7", "10.0.0.8"].map((from) => ({
      from,
      port: 5432,
      connections: 1,
    })),
  ];
  const graph = new PlanGraph([], [{ ...restart("service:db", []), clients }]);
  expect(fates(graph)).toEqual({
    db: "Restarts",
    "container shop": "Loses 10 connections",
    "web-2": "Loses 1 connection",
    api: "Loses 1 connection",
    "2 more clients": "Loses 2 connections",
  });
  expect(links(graph)).toEqual(["db > container shop", "db > web-2", "db > api", "db > 2 more clients"]);
});
