// Preloaded in the operator's process. Kills it once it has sent request number KILL_AT_REQUEST to any machine.
const { Socket } = require("node:net");

const write = Reflect.get(Socket.prototype, "write");
let requests = 0;

Socket.prototype.write = function (chunk, ...rest) {
  const isRequest = /\bask\b.*"given"/.test(String(chunk).slice(0, 200));
  if (!isRequest || ++requests !== Number(process.env.KILL_AT_REQUEST))
    return write.call(this, chunk, ...rest);
  return write.call(this, chunk, () => process.kill(process.pid, "SIGKILL"));
};
