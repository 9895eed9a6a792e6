import { workflowError } from "./author-errors.ts";
import { expand, isElement } from "./element.ts";

/** The text of a task's children. */
export function promptText(children: unknown): string {
  if (children === null || children === undefined || typeof children === "boolean") return "";
  if (typeof children === "string" || typeof children === "number") return String(children);
  if (Array.isArray(children)) return children.map(promptText).join("");
  if (!isElement(children)) throw workflowError("A prompt must be text or JSX. Use JSON.stringify to put data in it.");
  const { type, props } = children;
  return promptText(typeof type === "function" ? expand(type, props) : props.children);
}
