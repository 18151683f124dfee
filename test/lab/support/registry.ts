import type { Host } from "./host.ts";

const USERNAME = "lab";
const PASSWORD = "lab-registry-password";

/** One store of images behind two doors. Neither is on a host's loopback, which Docker trusts anyway. */
export interface Registry {
  host: Host;
  /** `ADDRESS:5000`: plain HTTP, no login. */
  plain: string;
  /** `ADDRESS:5443`: TLS, and a login. */
  tls: string;
  /** The PEM certificate to trust for `tls`. It also covers the name `registry.lab`. */
  ca: string;
  username: string;
  password: string;
  /** Adds a busybox image, such as `web:2`. Changes are Dockerfile lines. `busybox:1` is there from the start. */
  publish(name: string, changes?: string[]): Promise<void>;
}

export async function serveRegistry(host: Host): Promise<Registry> {
  await host.run(`
    cd /srv
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=registry.lab \\
      -addext subjectAltName=IP:${host.address},DNS:registry.lab -keyout tls.key -out tls.crt
    perl -e 'print "${USERNAME}:", crypt("${PASSWORD}", q($2b$04$) . "." x 22), "\\n"' >htpasswd`);
  await serve(host, "plain", 5000, {});
  await serve(host, "tls", 5443, {
    tls: { certificate: "/srv/tls.crt", key: "/srv/tls.key" },
    auth: { htpasswd: { realm: "lab", path: "/srv/htpasswd" } },
  });
  const publish = async (name: string, changes: string[] = []) => {
    await host.run(["docker", "push", await host.importBusybox(`127.0.0.1:5000/${name}`, changes)]);
  };
  await publish("busybox:1");
  return {
    host,
    plain: `${host.address}:5000`,
    tls: `${host.address}:5443`,
    ca: await host.read("/srv/tls.crt"),
    username: USERNAME,
    password: PASSWORD,
    publish,
  };
}

async function serve(host: Host, name: string, port: number, { tls, auth }: { tls?: object; auth?: object }) {
  const storage = { filesystem: { rootdirectory: "/srv/images" } };
  await host.write(
    `/srv/${name}.yml`,
    JSON.stringify({ version: "0.1", storage, http: { addr: `:${port}`, tls }, auth }),
  );
  await host.run(`
    systemd-run --unit registry-${name} docker-registry serve /srv/${name}.yml
    timeout 60 sh -c 'until ss -Hltn sport = :${port} | grep -q .; do sleep 0.05; done'`);
}
