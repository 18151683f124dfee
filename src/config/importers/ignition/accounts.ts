import type { Mapping } from "../../documents/document.ts";
import { textOf } from "#model/bytes.ts";
import type { Field } from "../field.ts";
import type { IgnitionDialect, Piece } from "./piece.ts";

/** Our name for each of Ignition's fields that holds one value. */
const USER_FIELDS = {
  uid: "uid",
  primaryGroup: "primaryGroup",
  gecos: "comment",
  homeDir: "home",
  shell: "shell",
  system: "system",
  passwordHash: "passwordHash",
};
const GROUP_FIELDS = { gid: "gid", system: "system" };

export function readPasswd(passwd: Field, dialect: IgnitionDialect): Piece[] {
  const groups = passwd.each("groups", readGroup);
  const users = passwd.each("users", (user) => readUser(user, dialect));
  passwd.finish();
  return [...groups, ...users];
}

function readGroup(group: Field): Piece[] {
  const shouldExist = group.get("shouldExist");
  if (shouldExist.flag() === false) return shouldExist.unsupported("Lightfoot never deletes a group") ?? [];
  group.get("passwordHash").unsupportedIfSet("Lightfoot does not set the password of a group");
  const pieces = accountPieces(group, "groups", GROUP_FIELDS);
  group.finish();
  return pieces;
}

function readUser(user: Field, { filesFolder, resources }: IgnitionDialect): Piece[] {
  if (user.get("shouldExist").flag() === false) {
    const entry = { name: user.get("name").value, state: "absent" };
    return user.accepts("users", entry) ? [{ list: "users", entry, from: user }] : [];
  }
  for (const name of ["noCreateHome", "noUserGroup", "noLogInit"])
    user.get(name).unsupportedIfSet("Lightfoot makes an account with useradd's defaults");
  const keyFiles = filesFolder === undefined ? [] : user.get("sshAuthorizedKeysLocal").items();
  const keys = [
    ...user.get("sshAuthorizedKeys").texts(),
    ...keyFiles.flatMap((file) => resources.local(file, filesFolder!) ?? []).map(textOf),
  ];
  // OpenShift's installer puts all the keys into one text.
  const lines = keys.flatMap((text) => text.split("\n")).map((line) => line.trim());
  const pieces = accountPieces(user, "users", USER_FIELDS, {
    groups: user.get("groups").texts(),
    sshAuthorizedKeys: lines.filter((line) => line !== "" && !line.startsWith("#")),
  });
  user.finish();
  return pieces;
}

function accountPieces(
  account: Field,
  list: "users" | "groups",
  fields: Record<string, string>,
  lists: Record<string, string[]> = {},
): Piece[] {
  const name = account.get("name").required();
  account.ignore(...Object.keys(fields));
  if (name === undefined || !account.accepts(list, { name })) return [];
  const piece = (from: Field, entry: Mapping, subject?: string): Piece[] =>
    account.accepts(list, { name, ...entry }, () => from)
      ? [{ subject, list, entry: { name, ...entry }, from }]
      : [];
  return [
    ...piece(account, {}),
    ...Object.entries(fields).flatMap(([theirs, ours]) => {
      const from = account.get(theirs);
      return from.isEmpty
        ? []
        : piece(from, { [ours]: from.value }, `the ${ours} of ${list.slice(0, -1)} ${name}`);
    }),
    ...Object.entries(lists).flatMap(([field, items]) =>
      items.length > 0 ? piece(account.get(field), { [field]: items }) : [],
    ),
  ];
}
