/** A running process, as one plan sees it. Each fact is read once, when first asked for, and is empty if it has ended. */
export interface Process {
  pid: number;
  /** The unit that it belongs to, and the id of its container. */
  unit: string | undefined;
  container: string | undefined;
  /** Its arguments and `NAME=VALUE` variables, which may hold secrets. */
  argv(): string[];
  environment(): string[];
  executable(): string | undefined;
  workingFolder(): string | undefined;
  /** It has a terminal, as a person's editor has. */
  isInteractive(): boolean;
  /** Its paths mean the same as ours, which they do not in a container or a chroot. */
  sharesRoot(): boolean;
  /** The files that it holds open for reading only. */
  openFiles(): string[];
  /** The files that it holds open for writing. */
  writtenFiles(): string[];
  /** The programs and libraries that it runs, and that have been deleted or replaced since. */
  deletedCode(): string[];
  parent(): number;
  /** The inodes of its sockets. */
  sockets(): ReadonlySet<string>;
  network(): NetworkNamespace;
}

/** Processes that share a network namespace share this object. */
export interface NetworkNamespace {
  addresses(): ReadonlySet<string>;
  tcp(): TcpSocket[];
  /** By inode: the path of each Unix socket that a server has accepted. */
  acceptedUnix(): ReadonlyMap<string, string>;
}

export interface TcpSocket {
  /** "0" for a connection that the server has not accepted yet. */
  inode: string;
  isListening: boolean;
  local: Endpoint;
  remote: Endpoint;
}

/** An IPv4 address is written as one, also on an IPv6 socket. */
export interface Endpoint {
  address: string;
  port: number;
}
