// Reads what has no size to tell, from a descriptor that does not block.
import { readSync } from "node:fs";
import { errorCode } from "../../os/errors.ts";
import { Unreadable } from "./unreadable.ts";

const scratch = Buffer.allocUnsafeSlow(64 * 1024);

/** The other end of a named pipe may be started a moment after us. Once it is there, it may take its time. */
const WAIT_FOR_WRITER_MS = 2000;
const LONGEST_PAUSE_MS = 50;

/** Empty at the end, and undefined where more may come. */
export function nextChunk(descriptor: number): Buffer | undefined {
  try {
    return Buffer.from(scratch.subarray(0, readSync(descriptor, scratch)));
  } catch (error) {
    if (errorCode(error) === "EAGAIN") return undefined;
    throw error;
  }
}

/**
 * Polls, since a thread that waited in `open` for a writer could never be called back. A pipe reads as ended
 * both before its writer comes and after it has gone.
 */
export async function* chunksOfPipe(descriptor: number, hasHadWriter: boolean): AsyncGenerator<Buffer> {
  let [isFed, idleMs] = [hasHadWriter, 0];
  for (let chunk = nextChunk(descriptor); !isFed || chunk?.length !== 0; chunk = nextChunk(descriptor)) {
    isFed ||= chunk?.length !== 0;
    if (chunk?.length) {
      idleMs = 0;
      yield chunk;
      continue;
    }
    if (!isFed && idleMs > WAIT_FOR_WRITER_MS)
      throw new Unreadable("is a pipe that nothing writes to", "Start what feeds it first.");
    const pauseMs = Math.min(idleMs + 1, LONGEST_PAUSE_MS);
    idleMs += pauseMs;
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}
