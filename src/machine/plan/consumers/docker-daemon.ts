export { daemonSetting } from "../../primitives/container/daemon.ts";
