import { counted } from "#model/wording.ts";
import type { MachineSnapshot, SecretsReport } from "../../snapshot.ts";
import { Badge, exactly, type Mark, Relative, useNow, type View } from "../parts/inline.tsx";
import { Empty, ErrorList, Heading, Table } from "../parts/blocks.tsx";
import { commandOf, Commands } from "../parts/commands.tsx";

type Certificate = Extract<SecretsReport["secrets"][number], { type: "certificate" }>;

/** The first to expire comes first. */
export function certificatesIn({ secrets }: SecretsReport): Certificate[] {
  return secrets
    .filter((each) => each.type === "certificate")
    .toSorted((a, b) => Date.parse(expiryOf(a)) - Date.parse(expiryOf(b)));
}

/** That of the one which is served. */
function expiryOf({ inUse, expiresAt }: Certificate): string {
  return inUse?.expiresAt ?? expiresAt;
}

export function markOfCertificate(certificate: Certificate, now: number): Mark {
  const { module, renewsAt, rotation, inUse } = certificate;
  if (module === undefined) return { label: "Not declared", icon: "dash", tone: "plain" };
  if (Date.parse(expiryOf(certificate)) <= now) return { label: "Expired", icon: "cross", tone: "bad" };
  if (inUse) return { label: "Not in use", icon: "clock", tone: "warn" };
  if (rotation) return { label: "Rotating", icon: "turning", tone: "busy" };
  if (Date.parse(renewsAt) <= now) return { label: "Renewal due", icon: "clock", tone: "warn" };
  return { label: "Valid", icon: "check", tone: "good" };
}

export function CertificatesView({ secrets, options }: MachineSnapshot): View {
  const now = useNow();
  if ("errors" in secrets) return <ErrorList title="The certificates cannot be listed" {...secrets} />;
  const certificates = certificatesIn(secrets);
  const due = certificates.filter(({ module, renewsAt }) => module && Date.parse(renewsAt) <= now);
  return (
    <>
      {certificates.length === 0 ? (
        <Empty icon="clock" title="No certificates">
          <p>
            Those that a module declares under <code>certificates</code> are listed here, with when each is
            renewed and when it expires.
          </p>
        </Empty>
      ) : (
        <>
          <Heading
            title={
              due.length > 0 ? `${counted(due.length, "certificate")} to renew` : "No certificate is due"
            }
            note="The agent, or the next apply, renews each when its time comes."
          />
          <Commands commands={due.length > 0 ? [commandOf(options, "apply")] : []} />
          <div class="card">
            <Table heads={["Certificate", "State", "Expires", "Renewal"]}>
              {certificates.map((each) => certificateRow(each, now))}
            </Table>
          </div>
        </>
      )}
      <Passwords {...secrets} />
    </>
  );
}

function certificateRow(certificate: Certificate, now: number): View {
  const { name, isCA, issuer, dnsNames, ipAddresses, inUse, renewsAt, module } = certificate;
  const about = [
    isCA && "CA",
    [...dnsNames, ...ipAddresses].join(", "),
    issuer ? `issued by ${issuer}` : "signs itself",
    module && `module ${module}`,
    inUse && `renewed, but ${inUse.path} has the older one until module ${inUse.module} is applied`,
  ];
  return (
    <tr key={name}>
      <td>
        <b>{name}</b>
        <p class="muted">{about.filter(Boolean).join(" · ")}</p>
      </td>
      <td>
        <Badge {...markOfCertificate(certificate, now)} />
      </td>
      {[expiryOf(certificate), renewsAt].map((time) => (
        <td>
          <Relative time={time} />
          <p class="muted wide-only">{exactly(time)}</p>
        </td>
      ))}
    </tr>
  );
}

function Passwords({ secrets }: SecretsReport): View {
  const rows = secrets
    .filter(({ type }) => type === "secret")
    .map(({ name, keys, module }) => (
      <tr key={name}>
        <td>
          <b>{name}</b>
        </td>
        <td>
          <code>{keys.join(", ")}</code>
        </td>
        <td>{module ?? <span class="muted">not declared</span>}</td>
      </tr>
    ));
  if (rows.length === 0) return null;
  return (
    <>
      <h2>Generated secrets</h2>
      <div class="card">
        <Table heads={["Secret", "Keys (values are never shown)", "Module"]}>{rows}</Table>
      </div>
    </>
  );
}
