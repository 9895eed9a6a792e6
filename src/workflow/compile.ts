import { transformSync } from "oxc-transform";

export function isCompiled(path: string): boolean {
  return /\.(m?ts|tsx|jsx)$/.test(path);
}

/** Turns an author's file into a JavaScript module, with a source map so that errors point at what they wrote. */
export function compile(path: string, source: string): string {
  const { code, map, errors } = transformSync(path, source, {
    sourceType: "module",
    sourcemap: true,
    target: "node20",
    jsx: { runtime: "automatic", importSource: "smithers-orchestrator", development: true },
  });
  const error = errors.find(({ severity }) => severity === "Error");
  if (error) {
    // Offsets count UTF-8 bytes.
    const line = Buffer.from(source).subarray(0, error.labels[0]?.start).toString().split("\n").length;
    throw syntaxError(path, line, error.message);
  }
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString("base64")}`;
}

function syntaxError(path: string, line: number, message: string): Error {
  return Object.assign(new Error(`${path}:${line}: Syntax error: ${message}`), { code: "WORKFLOW_SYNTAX" });
}
