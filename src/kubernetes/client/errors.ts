import { Failure } from "#model/diagnostic.ts";
import type { Reason } from "#model/reason.ts";

/** The body of an error from the API server. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

const MAX_MESSAGE = 1000;

export class ApiError extends Failure {
  /** The HTTP status, or 0 where there was no answer. */
  readonly code: number;
  readonly status: Status;

  constructor(code: number, status: Status) {
    const said = status.message?.slice(0, MAX_MESSAGE) ?? `the API server answered ${code}`;
    // The server's own reasons, such as `Forbidden`, are passed on. They are only ever shown.
    const reason = (status.reason || "ApiError") as Reason;
    super(reason, code === 401 ? "the API server refused these credentials" : said);
    this.code = code;
    this.status = status;
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** For `.catch`: these answers give undefined. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
    return undefined;
  };
}
