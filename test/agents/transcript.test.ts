import { expect, test } from "vitest";
import { Transcript } from "../../src/agents/transcript.ts";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const PIECE = "word ".repeat(14_000);

function withFullLog() {
  const shown = [];
  const transcript = new Transcript((event, _, stored) => stored || shown.push(event.text));
  const say = (text) => transcript.add({ type: "text", text });
  while (shown.length === 0) {
    say(PIECE);
    transcript.tick();
  }
  shown.length = 0;
  return { say, tick: () => transcript.tick(), shown: () => shown.join("") };
}

test("once the log is full, text is still shown whole", () => {
  const { say, tick, shown } = withFullLog();
  for (const text of [PIECE, "end "]) say(text);
  tick();
  expect(shown()).toBe(`${PIECE}end `);
});

test("a flood is cut to its end, and no half of a secret is shown", () => {
  const { say, tick, shown } = withFullLog();
  say(`first ${TOKEN.slice(0, 20)}`);
  tick();
  for (const text of [
    `${TOKEN.slice(20)} ${PIECE}${TOKEN.slice(0, 20)}`,
    `${TOKEN.slice(20)} ${PIECE}`,
    `${TOKEN} end `,
  ])
    say(text);
  tick();
  expect(shown()).toMatch(/^first {2}\[…\] [word ]+\[redacted\] end $/);
});
