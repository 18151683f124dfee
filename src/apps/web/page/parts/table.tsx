import type { ComponentChildren } from "preact";
import type { View } from "./view.ts";

export function Table({ heads, children }: { heads: string[]; children: ComponentChildren }): View {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head}>{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
