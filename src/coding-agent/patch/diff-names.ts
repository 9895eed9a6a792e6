// File names in the headers of a unified diff.
const QUOTED = /^"((?:[^"\\]|\\.){0,20000})"/;
const STAMP = /\t(\d{4}-\d\d-\d\d [\d:]{8}(?:\.0+)? [+-]\d{4})$/;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git quotes a name as C would. After a tab comes a time, or nothing. */
export function nameIn(field: string): string {
  const inside = QUOTED.exec(field)?.[1];
  if (inside === undefined) return field.split("\t", 1)[0] ?? "";
  return inside.replace(/\\([0-3][0-7]{2}|.)/g, (_, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
}

/** The name on a `---` or `+++` line. Undefined for a file that does not exist on that side. */
export function sideName(line: string): string | undefined {
  const field = line.slice(4).replace(/^ +/, "");
  // Git ends a name that has a space with a tab, so any other space at the end is a slip.
  const name = /["\t]/.test(field) ? nameIn(field) : field.replace(/(?<! ) +$/, "");
  // `diff -N` dates a missing file to the epoch, in the local time zone.
  return name === "/dev/null" || Date.parse(STAMP.exec(field)?.[1] ?? "") === 0 ? undefined : name;
}

/** The names after `diff --git`. Unless they are quoted, only their equal length says where the second starts. */
export function gitNames(field: string): [string, string] {
  const split = QUOTED.exec(field)?.[0].length ?? Math.floor(field.length / 2);
  return [nameIn(field.slice(0, split)), nameIn(field.slice(split + 1))];
}

export const withoutFirstFolder = (name: string) => name.slice(name.indexOf("/") + 1);

/** Whether two names are one path under two top folders, as `a/x` and `b/x` are. */
export function differInFirstFolder(old: string, next: string): boolean {
  return old !== next && old.includes("/") && withoutFirstFolder(old) === withoutFirstFolder(next);
}
