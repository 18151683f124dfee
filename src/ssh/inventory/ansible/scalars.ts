// What a bare scalar means in the YAML 1.1 that Ansible reads. Unlike in our documents, `no` is false and `0644` is 420.
import { floatOf, integerOf, type Value } from "./values.ts";

const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0b_*[01][01_]*|0[0-7_]*|[1-9][\d_]*|0x_*[\da-fA-F][\da-fA-F_]*)$/;
const FLOAT = /^(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?$/;
/** As in `1:30`, which is 90. */
const BASE_60 = /^[-+]?(?:[1-9][\d_]*(?::[0-5]?\d)+|\d[\d_]*(?::[0-5]?\d)+\.[\d_]*)$/;

export function yamlScalar(text: string): Value {
  if (NULL.test(text)) return null;
  if (TRUE.test(text) || FALSE.test(text)) return TRUE.test(text);
  if (!/^[-+.\d]/.test(text)) return text;
  const digits = text.replace(/^[-+]|_/g, "");
  const sign = text.startsWith("-") ? -1 : 1;
  if (INTEGER.test(text)) return integerOf(digits.replace(/^0(?=\d)/, "0o"), sign < 0);
  if (FLOAT.test(text)) return floatOf(sign * Number(digits), text);
  if (!BASE_60.test(text)) return text;
  const number = sign * digits.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
  return text.includes(".") || !Number.isSafeInteger(number) ? floatOf(number, text) : number;
}

/** Ansible tries a file as JSON first, where `1e3` is a number. */
export function jsonScalar(text: string): Value {
  return /^-?\d.*[eE]/.test(text) ? floatOf(Number(text), text) : yamlScalar(text);
}
