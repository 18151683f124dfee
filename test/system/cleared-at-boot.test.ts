import { expect, test } from "vitest";
import { bootOfPlace } from "../../src/machine/primitives/disk/boot.ts";
import { bytesOfText } from "../../src/model/bytes.ts";

const MOUNT_INFO = String.raw`22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
30 22 0:25 / /srv/my\040cache rw,nosuid shared:5 master:2 - tmpfs tmpfs rw,size=1024k
31 30 8:2 / /srv/my\040cache/disk rw - ext4 /dev/sda2 rw
32 22 0:26 / /srv/données rw - ramfs none rw
`;
const files = { "/proc/self/mountinfo": { type: "file", bytes: bytesOfText(MOUNT_INFO) } };
const disk = { follow: (path) => path, node: (path) => files[path] ?? { type: "absent" } };

test.each([
  ["/srv/my cache/app.conf", "boot-1"],
  ["/srv/données/app.conf", "boot-1"],
  ["/tmp/app.conf", "boot-1"],
  ["/srv/my cache/disk/app.conf", undefined],
  ["/srv/my/app.conf", undefined],
])("the nearest mount above %s tells whether a boot clears it", (place, boot) => {
  expect(bootOfPlace({ disk, live: { boot: "boot-1" } }, place)).toBe(boot);
});
