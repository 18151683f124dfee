import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { diagnosticText } from "#report/diagnostics.ts";
import type { Errors } from "../../snapshot.ts";
import { Icon, type IconName, type Tone, type View } from "./inline.tsx";

const MOST_LINES_OPEN = 2;

export function Heading({
  title,
  note,
  children,
}: {
  title: string;
  note?: ComponentChildren;
  children?: ComponentChildren;
}): View {
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        {children}
      </div>
      {note && <p class="muted">{note}</p>}
    </div>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): View {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name="alert" />
      <div>{children}</div>
    </div>
  );
}

/** A diagnostic's lines after the first say what to do, and may be YAML. */
function Diagnosis({ text }: { text: string }): View {
  const [first, ...rest] = text.split("\n");
  const hint = <pre>{rest.join("\n")}</pre>;
  if (rest.length > MOST_LINES_OPEN)
    return (
      <details>
        <summary>{first}</summary>
        {hint}
      </details>
    );
  return (
    <>
      <p>{first}</p>
      {rest.length > 0 && hint}
    </>
  );
}

export function Warnings({ warnings }: { warnings: readonly string[] }): View {
  const [shown, more] = usePaged(warnings);
  return (
    <>
      {shown.map((text) => (
        <Notice key={text} tone="warn">
          <Diagnosis text={text} />
        </Notice>
      ))}
      {more}
    </>
  );
}

export function ErrorList({ title, errors }: Errors & { title: string }): View {
  return (
    <>
      <Heading title={title} note="Mend what is below, and this page changes by itself." />
      {errors.map(diagnosticText).map((text) => (
        <Notice key={text} tone="bad">
          <Diagnosis text={text} />
        </Notice>
      ))}
    </>
  );
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): View {
  return (
    <div class="card empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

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

const FIRST = 25;
const MORE = 200;

/** A machine may have 10,000 of anything. Gives the first few, and the button for more. */
export function usePaged<T>(items: readonly T[]): [T[], View] {
  const [limit, setLimit] = useState(FIRST);
  const left = items.length - limit;
  const button = (
    <button class="more" onClick={() => setLimit(limit + MORE)}>
      Show {left > MORE ? `${MORE} of ${left}` : left} more
    </button>
  );
  return [items.slice(0, limit), left > 0 ? button : null];
}
