// Code as runs of text with a class each. No HTML is ever made of it.
import { common, createLowlight } from "lowlight";

export type Token = [text: string, className?: string];

const lowlight = createLowlight(common);
type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** The tokens of each line of `code`. Undefined unless the file's extension, or its name, is that of a language. */
export function tokensOf(path: string, code: string): Token[][] | undefined {
  const language = path.split(/[./]/).at(-1)?.toLowerCase() ?? "";
  if (!lowlight.registered(language)) return undefined;
  const lines: Token[][] = [[]];
  function walk(node: Node, className?: string): void {
    if (node.type === "element") {
      for (const child of node.children) walk(child, [node.properties.className].flat().join(" "));
    } else if (node.type === "text") {
      for (const [at, text] of node.value.split("\n").entries()) {
        if (at > 0) lines.push([]);
        if (text) lines.at(-1)?.push([text, className]);
      }
    }
  }
  for (const node of lowlight.highlight(language, code).children) walk(node);
  return lines;
}
