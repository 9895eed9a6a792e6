import { plain } from "../wording.ts";

/** One of Smithers' own sentences, in which backticks mark code. It is not Markdown: a `*` in a path is a star. */
export function WithCode({ children, muted }: { children: string; muted?: boolean }) {
  const parts = plain(children).split(/`([^`\n]+)`/);
  return (
    <p class={muted ? "prose sentence muted" : "prose sentence"}>
      {parts.map((part, at) => (at % 2 ? <code>{part}</code> : part))}
    </p>
  );
}
