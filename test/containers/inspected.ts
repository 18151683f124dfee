import { containerOf } from "../../src/machine/host/docker-inspect.ts";
import type { Container, ContainerSettings } from "../../src/model/container.ts";

/** A running container with nothing set, but for what is given. */
export function inspected(
  name: string,
  config: Partial<ContainerSettings> = {},
  rest: Partial<Container> = {},
): Container {
  const bare = containerOf({
    Id: Buffer.from(name).toString("hex").padEnd(64, "0"),
    Name: `/${name}`,
    Image: "sha256:0",
    RestartCount: 0,
    State: { Status: "running", Running: true, Pid: 1, ExitCode: 0, StartedAt: "2026-01-01T00:00:00Z" },
    Config: { Image: "nginx" },
    HostConfig: { LogConfig: { Type: "json-file" } },
    NetworkSettings: { Networks: { bridge: {} } },
  });
  return { ...bare, ...rest, config: { ...bare.config, ...config } };
}
