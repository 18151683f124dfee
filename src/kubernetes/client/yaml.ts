import { dump } from "js-yaml";

/** As kubectl reads them. Fields that are undefined are left out, and no line is folded. */
export function yamlOf(objects: readonly object[]): string {
  return objects.map((object) => dump(JSON.parse(JSON.stringify(object)), { lineWidth: -1 })).join("---\n");
}
