import fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "../../src/system/lines.ts";

test("lines come out the same however the bytes are cut, and only those over the limit are dropped", () => {
  const line = fc.string({ unit: fc.constantFrom("a", " ", "€", "😀", "\u2028"), minLength: 1 });
  const property = fc.property(fc.array(line), fc.nat(9), fc.constantFrom("\n", "\r\n"), (lines, size, ending) => {
    const heard = [];
    const splitter = new LineSplitter(
      20,
      (text) => heard.push(text),
      () => heard.push(null),
    );
    const bytes = Buffer.from(lines.map((text) => text + ending).join(""));
    for (let at = 0; at < bytes.length; at += size + 1) splitter.push(bytes.subarray(at, at + size + 1));
    splitter.end();
    expect(heard).toEqual(lines.map((text) => (Buffer.byteLength(text + ending) - 1 > 20 ? null : text)));
  });
  fc.assert(property, { seed: 1 });
});
