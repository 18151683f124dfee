import * as z from "zod";
import { programSchema } from "#config/programs/schema.ts";
import { describedModuleSpec, describedRecipeSpec } from "#config/documents/described.ts";
import { machineSchema } from "#config/documents/read-document.ts";
import { poolSchema } from "#config/documents/read-pool.ts";
import { conditionColumn, type Column, type CustomResource } from "../client/crd.ts";
import { MACHINES, MODULES, POOLS, PROGRAMS, RECIPES } from "./resources.ts";
import { machineStatusSchema } from "#fleet/report-schema.ts";
import { poolStatusSchema } from "./status-schemas.ts";

const statusColumn = (name: string, field: string, type: Column["type"] = "string"): Column => ({
  name,
  type,
  jsonPath: `.status.${field}`,
});

export function fleetResources(): CustomResource[] {
  const counts = ["machineCount", "readyMachineCount", "updatedMachineCount", "degradedMachineCount"];
  return [
    {
      resource: MODULES,
      scope: "Cluster",
      shortNames: ["lfmod"],
      description:
        "Files, services, containers and more that belong together on a machine. A Pool selects it by its labels.",
      spec: describedModuleSpec().describe(
        "What it keeps. A mistake in it is reported by each Pool that selects it.",
      ),
      isSpecOpen: true,
      status: z.object({}).describe("Empty: a module has a state only on a machine."),
      columns: [{ name: "Needs", type: "string", jsonPath: ".spec.needs", priority: 1 }],
    },
    {
      resource: PROGRAMS,
      scope: "Cluster",
      shortNames: ["lfprog"],
      description: "What a program reads, and how it takes a change. The machines of every Pool get it.",
      spec: programSchema().describe("What is known of it. A mistake in it is reported by each Pool."),
      isSpecOpen: true,
      status: z.object({}).describe("Empty: a program has no state."),
      columns: [{ name: "Description", type: "string", jsonPath: ".spec.description" }],
    },
    {
      resource: RECIPES,
      scope: "Cluster",
      shortNames: ["lfrec"],
      description: "Entries with parameters. It does nothing until a Module uses it.",
      spec: describedRecipeSpec().describe(
        "What it adds to a module. A mistake in it is reported by each Pool that uses it.",
      ),
      isSpecOpen: true,
      status: z.object({}).describe("Empty: a recipe has no state."),
      columns: [{ name: "Description", type: "string", jsonPath: ".spec.description" }],
    },
    {
      resource: POOLS,
      scope: "Cluster",
      shortNames: ["lfp"],
      description: "Rolls a set of Modules over a set of Machines.",
      spec: poolSchema().describe("What goes where, and how fast."),
      status: poolStatusSchema(),
      columns: [
        statusColumn("Config", "revision"),
        ...["Updated", "Updating", "Degraded"].map((type) => conditionColumn(type)),
        ...counts.map((field) => statusColumn(field, field, "integer")),
        statusColumn("Reason", "reason"),
      ],
    },
    {
      resource: MACHINES,
      scope: "Cluster",
      shortNames: ["lfm"],
      description:
        "A Linux machine with an agent. lightfoot join makes it, and to delete it revokes its credentials.",
      spec: machineSchema().describe("Its own values."),
      status: machineStatusSchema(),
      columns: [
        statusColumn("Pool", "pool"),
        statusColumn("State", "state"),
        statusColumn("Reason", "reason"),
        statusColumn("Applied", "applied"),
        { ...statusColumn("Offered", "offered"), priority: 1 },
        { ...statusColumn("Agent", "agentVersion"), priority: 1 },
        { ...statusColumn("Message", "message"), priority: 1 },
      ],
    },
  ];
}
