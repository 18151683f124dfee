// A real kubelet on a lab host, over the containerd that the host's Docker also uses.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "./host.ts";
import { kubernetesTools } from "./machine.ts";

/** Every Node has it. Give Pods `imagePullPolicy: Never`. */
export const POD_IMAGE = "lab.test/busybox:1";
const SANDBOX_IMAGE = "lab.test/pause:1";
const PAUSE = 'ENTRYPOINT ["/bin/sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]';

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${SANDBOX_IMAGE}"
  # Root may lack CAP_SYS_RESOURCE on the machine.
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "/etc/cni/net.d"
`;

const SETTINGS = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  cgroupDriver: "cgroupfs",
  syncFrequency: "5s",
  resolvConf: "",
  makeIPTablesUtilChains: false,
  // Memory, disk and limits are the machine's, and none of a Node's business.
  failSwapOn: false,
  oomScoreAdj: 0,
  maxOpenFiles: 0,
  imageGCHighThresholdPercent: 100,
  evictionHard: { "memory.available": "1Mi" },
  // Only the lab's network reaches it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
};

/** The kubelet insists on the kernel's log and on these settings. It gets stand-ins, and the kernel stays as it is. */
const STAND_INS = `#!/bin/sh -e
ln -sf /dev/null /dev/kmsg
cover() {
  copy=/run/sysctl-$(basename "$1")
  [ -e "$copy" ] || { echo "$2" >"$copy" && mount --bind "$copy" "/proc/sys/$1"; }
}
cover vm/overcommit_memory 1
cover vm/panic_on_oom 0
cover kernel/panic 10
cover kernel/panic_on_oops 1
cover kernel/keys/root_maxkeys 1000000
cover kernel/keys/root_maxbytes 25000000
`;

const unit = (address: string) => `[Unit]
After=containerd.service
[Service]
ExecStartPre=/usr/local/bin/kubelet-stand-ins
ExecStart=/usr/local/bin/kubelet --config=/etc/kubelet/settings.json --kubeconfig=/etc/kubelet/kubeconfig --node-ip=${address}
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
`;

/** A container's first process may ignore SIGTERM, and a reboot would wait 90 s for it. */
const END_PODS = `[Unit]
After=containerd.service
Before=kubelet.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStop=/bin/sh -c 'ctr -n k8s.io tasks list -q | xargs -r ctr -n k8s.io tasks delete --force'
[Install]
WantedBy=multi-user.target
`;

/** Each Node's Pods are on a bridge of its own, and cannot reach those of another. */
function podNetwork(address: string): object {
  const ipam = {
    type: "host-local",
    dataDir: "/run/cni-ipam",
    subnet: `10.79.${address.split(".")[3]}.0/24`,
  };
  return {
    cniVersion: "1.0.0",
    name: "lab",
    plugins: [{ type: "bridge", bridge: "cni0", isGateway: true, ipam }],
  };
}

export async function installKubelet(host: Host, kubeconfig: string): Promise<void> {
  if (
    (await host.attempt("cd /sys/fs/cgroup; test -d memory || grep -qw memory cgroup.controllers")).code !== 0
  )
    throw new Error(`${host.name} has no memory controller. Boot it with lab.host({ forKubelet: true }).`);
  await host.write("/usr/local/bin/kubelet", readFileSync(join(await kubernetesTools(), "kubelet")), 0o755);
  await host.write("/usr/local/bin/kubelet-stand-ins", STAND_INS, 0o755);
  await host.write("/etc/kubelet/kubeconfig", readFileSync(kubeconfig), 0o600);
  await host.write("/etc/kubelet/settings.json", JSON.stringify(SETTINGS));
  await host.write("/etc/systemd/system/kubelet.service", unit(host.address));
  await host.write("/etc/systemd/system/end-pods.service", END_PODS);
  await host.write("/etc/containerd/config.toml", CONTAINERD);
  await host.write("/etc/cni/net.d/10-lab.conflist", JSON.stringify(podNetwork(host.address)));
  await host.importBusybox(POD_IMAGE);
  await host.importBusybox(SANDBOX_IMAGE, [PAUSE]);
  await host.run(`
    systemctl restart containerd
    docker save ${POD_IMAGE} ${SANDBOX_IMAGE} | ctr --namespace k8s.io images import -
    systemctl enable --now end-pods kubelet`);
}
