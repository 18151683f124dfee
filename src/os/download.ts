import type { Download } from "#model/artifact.ts";

export type Request = Pick<Download, "url" | "headers" | "timeoutMs">;

/** Takes a download as it comes. What it throws ends the download. */
export interface Receiver {
  begin(bytes: number | undefined): void;
  data(chunk: Buffer): void;
}

/** The message holds nothing of the URL or the headers. */
export class DownloadError extends Error {
  /** The same request may work later. */
  readonly mayPass: boolean;

  constructor(message: string, { mayPass = false } = {}) {
    super(message);
    this.mayPass = mayPass;
  }
}
