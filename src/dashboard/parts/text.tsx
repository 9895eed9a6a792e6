// Text and data from users and agents, of any length.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Loading } from "../data/live.ts";
import { formatCount, plain } from "../wording.ts";

const FIRST_CHARACTERS = 20_000;
const LINES_IN_BOX = 18;
const NARROWEST_LINE = 24;

/** `code` is set in a fixed-width box. */
export function Text({ children, code }: { children: string; code?: boolean }) {
  const [shown, setShown] = useState(FIRST_CHARACTERS);
  const start = plain(children.slice(0, shown));
  const hidden = children.length - shown;
  return (
    <>
      {code ? <Code>{start}</Code> : <p class="prose">{start}</p>}
      {hidden > 0 && <More onClick={() => setShown(shown * 8)}>Show more ({formatCount(hidden)} characters left)</More>}
    </>
  );
}

/** Its box has a greatest height. Only text that may overflow it, at a phone's width, is a stop for the keyboard. */
export function Code({ children }: { children: string }) {
  const mayScroll = children.length / NARROWEST_LINE + children.split("\n", LINES_IN_BOX).length >= LINES_IN_BOX;
  return (
    <pre class="code" tabIndex={mayScroll ? 0 : undefined}>
      {children}
    </pre>
  );
}

/** An error's first line. What follows it, often a provider's raw answer, is a click away. */
export function Reason({ children }: { children: string }) {
  const [first = "", ...rest] = children.trim().split("\n");
  return (
    <div class="reason">
      <Text>{first}</Text>
      {rest.length > 0 && (
        <Fold summary={<span class="muted small">Details</span>}>
          <Text code>{rest.join("\n")}</Text>
        </Fold>
      )}
    </div>
  );
}

export function Json({ value }: { value: unknown }) {
  const text = useMemo(() => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "null")), [value]);
  return <Text code>{text}</Text>;
}

export function More({ onClick, children }: { onClick(): void; children: ComponentChildren }) {
  return (
    <button type="button" class="more" onClick={onClick}>
      {children}
    </button>
  );
}

/** The start of a list, and a button for more of it. */
export function Some<T>(props: { of: readonly T[]; first: number; children(item: T): ComponentChildren }) {
  const { of, first, children } = props;
  const [shown, setShown] = useState(first);
  const left = of.length - shown;
  return (
    <>
      {of.slice(0, shown).map((item) => children(item))}
      {left > 0 && <More onClick={() => setShown(shown * 4)}>Show more ({formatCount(left)} left)</More>}
    </>
  );
}

/** Its content is not drawn until it is opened. */
export function Fold(props: { summary: ComponentChildren; open?: boolean; children: ComponentChildren }) {
  const [open, setOpen] = useState(props.open ?? false);
  return (
    <details class="fold" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && props.children}
    </details>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({ children }: { children?: string }) {
  return children ? (
    <p class="problem" role="alert">
      {plain(children)}
    </p>
  ) : null;
}

/** Draws what has loaded, or says why there is nothing yet. */
export function Loaded<T>({ from, children }: { from: Loading<T>; children(data: T): ComponentChildren }) {
  if (from.data !== undefined) return <>{children(from.data)}</>;
  return from.error ? <Problem>{from.error.message}</Problem> : <p class="loading">Loading…</p>;
}
