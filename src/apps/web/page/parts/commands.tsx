import { useEffect, useRef, useState } from "preact/hooks";
import { shellLine } from "#report/next.ts";
import { Icon, type View } from "./inline.tsx";

const COPIED_MS = 2000;

/** What each command does. The first match wins. */
const PURPOSES: [RegExp, string][] = [
  [/^apply .*--take.* --approve /, "Take what is there, keeping the original, and approve this plan once"],
  [/^(apply .*--take|take )/, "Take what is there. The original is kept"],
  [/^apply .*--approve /, "Approve this plan, once"],
  [/^apply/, "Apply"],
  [/^force /, "Overwrite the drift, once. What is there is saved first"],
  [/^rollback /, "Preview going back to the modules of this entry"],
  [/^pool rollback /, "Go back to the previous revision"],
  [/^pool resume /, "Let the rollout go on"],
  [/^pool pause /, "Pause the rollout"],
  [/^pool plan /, "See what each machine would stop"],
  [/^pool approve /, "Approve the plans reported so far, once"],
];

/** `options` are the snapshot's. */
export function commandOf(options: readonly string[], ...words: string[]): string {
  return shellLine(["lightfoot", ...words, ...options]);
}

export function Commands({ commands }: { commands: readonly string[] }): View {
  if (commands.length === 0) return null;
  return (
    <div class="commands">
      {commands.map((command) => (
        <div key={command}>
          <p>{PURPOSES.find(([pattern]) => pattern.test(command.replace("lightfoot ", "")))?.[1]}</p>
          <Command command={command} />
        </div>
      ))}
    </div>
  );
}

export function Command({ command }: { command: string }): View {
  const code = useRef<HTMLElement>(null);
  const [said, say] = useState("Copy");
  useEffect(() => {
    const timer = setTimeout(() => say("Copy"), COPIED_MS);
    return () => clearTimeout(timer);
  }, [said]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(command);
      say("Copied");
    } catch {
      // Plain HTTP has no clipboard, except on loopback.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      say("Press Ctrl+C");
    }
  };
  return (
    <div class="command">
      <code ref={code}>
        {command.split(/( )/).map((word) => (word === " " ? word : <span>{word}</span>))}
      </code>
      <button onClick={() => void copy()} aria-live="polite">
        <Icon name={said === "Copied" ? "check" : "copy"} />
        {said}
      </button>
    </div>
  );
}
