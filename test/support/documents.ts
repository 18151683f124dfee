export const module = (name, spec) => ({
  apiVersion: "lightfoot.dev/v1",
  kind: "Module",
  metadata: { name },
  spec,
});

export const secret = (name, stringData) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name },
  stringData,
});

/** Each is an object, or YAML already. */
export const asText = (documents) =>
  [documents]
    .flat()
    .map((each) => (typeof each === "string" ? each : JSON.stringify(each)))
    .join("\n---\n");

/** A service under a supervisor that only notes, in `log` at the root, what it is told. */
export const loggingService = (name, reads, more = {}) => ({
  name,
  commands: {
    restart: ["sh", "-c", `echo restart ${name} >> log`],
    reload: ["sh", "-c", `echo reload ${name} >> log`],
  },
  reads: reads.map((read) => (typeof read === "string" ? { path: read } : read)),
  ...more,
});

export const statesOf = ({ json }) =>
  Object.fromEntries(json.modules.map(({ name, state }) => [name, state]));

export const disruptionsOf = ({ json }) =>
  json.disruptions.map(({ action, target }) => `${action} ${target}`);

export const programDocument = (name, spec) => ({ ...module(name, spec), kind: "Program" });

export const recipe = (name, spec) => ({ ...module(name, spec), kind: "Recipe" });

export const machineWith = (vars, more = {}) => ({ ...module("this", { vars, ...more }), kind: "Machine" });
