import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, createServer } from "node:tls";

/** What `openssl verify -x509_strict` says: "OK", or its complaint. */
export function verify(values, flags = [], roots = values["ca.crt"]) {
  const cwd = mkdtempSync(join(tmpdir(), "lightfoot-verify-"));
  try {
    writeFileSync(join(cwd, "ca.crt"), roots);
    writeFileSync(join(cwd, "tls.crt"), values["tls.crt"]);
    const trust = ["-no-CApath", "-no-CAstore", "-CAfile", "ca.crt", "-untrusted", "tls.crt"];
    const run = spawnSync(
      "openssl",
      ["verify", "-x509_strict", "-check_ss_sig", ...trust, ...flags, "tls.crt"],
      {
        cwd,
        encoding: "utf8",
      },
    );
    if (run.error) throw run.error;
    return run.status === 0 ? "OK" : run.stderr + run.stdout;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const identity = (values) => ({ cert: values["tls.crt"], key: values["tls.key"], ca: values["ca.crt"] });

/** Mutual TLS on loopback: "OK", or why one side refused. A null `servername` checks the address instead. */
export async function handshake(serverValues, clientValues, servername = "db.mesh") {
  const server = createServer(
    { ...identity(serverValues), requestCert: true, rejectUnauthorized: false },
    (socket) =>
      socket.on("error", () => {}).end(socket.authorized ? "OK" : `server: ${socket.authorizationError}`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = connect({
    ...identity(clientValues),
    host: "127.0.0.1",
    port: server.address().port,
    servername,
  });
  try {
    return String(await once(client, "data"));
  } catch (error) {
    return `client: ${error.code}`;
  } finally {
    client.destroy();
    server.close();
  }
}
