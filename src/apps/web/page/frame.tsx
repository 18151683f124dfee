import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Connection } from "./live.ts";
import { Icon, type Tone, type View } from "./parts/inline.tsx";
import { Notice } from "./parts/blocks.tsx";

export interface Tab {
  label: string;
  href: string;
  isCurrent: boolean;
  /** How many things on that tab need attention. */
  count?: number;
  tone?: Tone;
}

export interface ViewProps<Snapshot> {
  snapshot: Snapshot;
  link: Connection;
  route: string[];
}

interface FrameProps {
  link: Connection;
  title: string;
  subject?: { kind: string; name: string };
  tabs: Tab[];
  children: ComponentChildren;
}

const LINKS: Record<Connection, { label: string; tone: Tone; advice?: string }> = {
  connecting: { label: "Connecting", tone: "plain" },
  live: { label: "Live", tone: "good" },
  lost: {
    label: "Not live",
    tone: "bad",
    advice: "lightfoot ui does not answer, so this may be out of date. The page keeps trying.",
  },
  refused: {
    label: "Not live",
    tone: "bad",
    advice: "lightfoot ui has started again, with a new token. Open the address that it printed.",
  },
};

export function Frame({ link, title, subject, tabs, children }: FrameProps): View {
  const { label, tone, advice } = LINKS[link];
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = [title, subject?.name, "Lightfoot"].filter(Boolean).join(" · ");
    // The link that had the focus may be gone, so the focus moves to the content.
    if (location.hash === "" || document.activeElement !== document.body) return;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title, subject?.name]);
  return (
    <>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <div class="top-row">
          <span class="brand">
            <Icon name="feather" />
            Lightfoot
          </span>
          <span class="subject" title={subject?.name}>
            {subject?.kind} <b>{subject?.name}</b>
          </span>
          <span class={`link ${tone}`} role="status">
            {label}
          </span>
          <ThemeButton />
        </div>
        <nav aria-label="Views">{tabs.map(tabLink)}</nav>
      </header>
      <main ref={main} tabIndex={-1}>
        {advice && <Notice tone="bad">{advice}</Notice>}
        {children}
      </main>
    </>
  );
}

function tabLink({ label, href, isCurrent, count, tone }: Tab): View {
  return (
    <a key={href} href={href} aria-current={isCurrent ? "page" : undefined}>
      {label}
      {count ? <span class={`count ${tone}`}>{count}</span> : null}
    </a>
  );
}

/** The system's theme, until a person picks the other. */
function ThemeButton(): View {
  const [chosen, setChosen] = useState(() => storage()?.getItem("theme") ?? "");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen;
    storage()?.setItem("theme", chosen);
  }, [chosen]);
  const toggle = (): void => {
    const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
    setChosen(chosen === other ? "" : other);
  };
  const label = "Switch between light and dark";
  return (
    <button class="quiet" onClick={toggle} aria-label={label} title={label}>
      <Icon name="theme" />
    </button>
  );
}

/** A browser that blocks site data throws as soon as `localStorage` is read. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}
