import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { extractJson } from "../../../src/agents/structured/extract-json.ts";

const verdict = z.object({ ok: z.boolean(), notes: z.array(z.string()).optional() });
const lenient = z.object({ summary: z.string().optional() });
const fenced = (json) => `\`\`\`json\n${json}\n\`\`\``;

describe("finding the answer", () => {
  it.each([
    ["bare JSON", '{"ok":true}'],
    ["a fence", `Here you go:\n${fenced('{"ok":true}')}\nAnything else?`],
    ["CRLF and a BOM", '\uFEFFDone.\r\n```json\r\n{\r\n"ok": true\r\n}\r\n```\r\n'],
    ["code before it", 'I wrote `if (a) { b[0] = "}" }` and it\'s in [0, 1).\n{"ok":true}'],
    ["a draft before it", 'First I thought {"ok":false}, but: {"ok":true}'],
    ["other JSON after it", '{"ok":true}\nThe config is now {"port":80}, see [1].'],
    ["a trailing comma and a comment", '{\n  "ok": true, // all pass\n}'],
    ["Python's spelling", "{'ok': True}"],
    ["bare keys", "{ ok: true }"],
  ])("reads it with %s", async (_, text) => {
    expect(await extractJson(text, verdict)).toMatchObject({ kind: "valid", output: { ok: true } });
  });

  it("reads a list, or a scalar on the last line", async () => {
    expect((await extractJson("The ids: [1, 2]", z.array(z.number()))).output).toEqual([1, 2]);
    expect((await extractJson(`I counted.\n${fenced("42")}`, z.number())).output).toBe(42);
  });

  it("finds any value among prose, fences and drafts", async () => {
    const prose = fc
      .array(
        fc.constantFrom(
          ...'Done.|it\'s|"quoted"|\n|- [ ] todo|[1]|{}|{x}|[0, 1)|a: b|}|https://a.test/b|$HOME'.split("|"),
          '{"port":80}',
          "```ts\nfunction f() { return [1, 2]; }\n```",
        ),
      )
      .map((words) => words.join(" "));
    const schema = z.object({ answer: z.unknown() });
    await fc.assert(
      fc.asyncProperty(fc.jsonValue(), prose, prose, fc.boolean(), fc.boolean(), async (value, a, b, fence, wide) => {
        const json = JSON.stringify({ answer: value }, null, wide ? 2 : 0);
        const text = `{"answer":"draft"} ${a}\n${fence ? fenced(json) : json}\n${b}`;
        expect((await extractJson(text, schema)).raw).toEqual(JSON.parse(json));
      }),
      { seed: 1, numRuns: 1_000 },
    );
  });
});

describe("refusing to guess", () => {
  it("never takes a cut-off answer, a part of it, or the draft before it", async () => {
    const node = z.object({ answer: z.unknown().optional() });
    await fc.assert(
      fc.asyncProperty(fc.jsonValue(), fc.nat(), fc.constantFrom("", "\n```"), async (value, cut, end) => {
        const json = JSON.stringify({ answer: [{ answer: value }, { answer: 1 }] });
        const text = `Like {"answer":0}:\n\`\`\`json\n${json.slice(0, 1 + (cut % (json.length - 1)))}${end}`;
        expect((await extractJson(text, node)).kind).not.toBe("valid");
      }),
      { seed: 2, numRuns: 1_000 },
    );
  });

  it.each([
    ["a wrong answer after a draft that fits", 'Say {"ok":true}. In fact: {"ok":"no"}', "mismatch"],
    ["a garbled answer after a draft that fits", 'Say {"ok":true}. In fact: {"ok": nope}', "garbled"],
    ["a value nested in another", '{"previous": {"ok":true}}', "mismatch"],
    ["a value inside a garbled one", '[oops] [0, 1) {"ok":true} ]', "garbled"],
    ["an unescaped quote", '{"ok":true,"notes":["he said "no" twice"]}', "garbled"],
    ["an ellipsis", '{"ok":true,"notes":["a", ...]}', "garbled"],
    ["a missing value", '{"ok":true,"notes":}', "garbled"],
    ["half a word", '{"ok":tru', "cut-off"],
    ["half a list", '{"ok":true,"notes":["a","b"', "cut-off"],
    ["prose alone", "All tests pass.", "missing"],
  ])("reports %s", async (_, text, kind) => {
    expect((await extractJson(text, verdict)).kind).toBe(kind);
  });

  it("prefers a wrong answer to a draft under a union or a list too", async () => {
    const union = z.union([verdict, z.object({ error: z.string() })]);
    expect((await extractJson('{"ok":true} No: {"error":1}', union)).kind).toBe("mismatch");
    expect((await extractJson('[{"ok":true}] No: [{"ok":1}]', z.array(verdict))).kind).toBe("mismatch");
  });

  it("does not take the schema itself, or braces in a sentence, for an answer with no fields", async () => {
    expect((await extractJson(JSON.stringify(z.toJSONSchema(lenient)), lenient)).kind).toBe("missing");
    expect((await extractJson("It returns {} now.", lenient)).kind).toBe("missing");
  });
});

// At this size a quadratic scan would take hours, and so run into the limit that catches hangs.
describe("a megabyte of noise", () => {
  it.each(["{", "[", '{"a":', "[0, 1) ", '{"a" ', "[1] ", "{/*", "{a", "['", " ", "[[1]x", "{'a':1,}"])(
    "of %j before the answer is read to its end",
    async (noise) => {
      const text = `${noise.repeat(1_000_000 / noise.length)}\n${fenced('{"ok":true}')}`;
      const answer = await extractJson(text, verdict);
      // An open comment or string swallows the answer.
      if (["{/*", "['"].includes(noise)) expect(answer.kind).not.toBe("missing");
      else expect(answer.output).toEqual({ ok: true });
    },
  );
});
