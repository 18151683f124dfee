import { expect, test } from "vitest";
import { connectionsIn, mergedClients, namesByAddress } from "../../src/model/client.ts";

test("a public server's many clients are cut to a hundred, and no connection goes uncounted", () => {
  const clients = Array.from({ length: 300 }, (_, index) => ({
    from: `10.0.${index >> 8}.${index % 256}`,
    port: 443,
    connections: 1,
  }));
  const merged = mergedClients([...clients, clients[299]]);
  expect([merged.length, connectionsIn(merged)]).toEqual([101, 301]);
  expect([merged[0], merged.at(-1)]).toEqual([
    { from: "10.0.1.43", port: 443, connections: 2 },
    { from: "others", port: 443, connections: 200 },
  ]);
  // A pool adds up the lists of its machines.
  expect(mergedClients([...merged, ...merged]).at(-1)).toEqual({
    from: "others",
    port: 443,
    connections: 400,
  });
});

test("an address that two Machines share names neither", () => {
  const machines = [
    { name: "a", address: "10.0.0.1" },
    { name: "b", address: "10.0.0.1" },
    { name: "c", address: "FD00::2" },
    { name: "d" },
  ];
  expect([...namesByAddress(machines)]).toEqual([["fd00::2", "c"]]);
});
