import * as z from "zod";
import { once } from "../../../model/once.ts";

const ipAddress = once(() => z.union([z.ipv4(), z.ipv6()]));

/** An IP address without the brackets that may enclose it, or undefined for anything else. */
export function addressIn(text: string): string | undefined {
  return ipAddress().safeParse(text.replace(/^\[(.*)]$/, "$1")).data;
}
