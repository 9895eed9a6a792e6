// Reads a test file for its tests, their assertions, and what switches them off. No I/O.
import type { Code, Language } from "./flags/code.ts";

export interface Span {
  start: number;
  end: number;
}

/** A test, a suite or a function beside them. It reaches to where the next begins. */
export interface Block extends Span {
  name: string;
  isTest: boolean;
}

export interface Found extends Span {
  /** The name of its block, or nothing at the top of the file. */
  owner: string;
}

export interface Switch extends Found {
  /** `may-skip` also has honest uses in a new test, such as one that does not apply on Windows. */
  kind: "skips" | "expects-failure" | "may-skip";
}

type Patterns = Partial<Record<Language, RegExp>>;

const BLOCK: Patterns = {
  js: /(?<![\w.])(?:\w\.)?[xf]?(?:test|it|describe|suite)(?:\.\w+){0,3}\(\s{0,80}(?<title>"_*")/dg,
  python: /^[ \t]*(?:(?:async )?def|class) (?<name>\w+)/dgm,
  go: /^func (?:\([^()\n]*\) )?(?<name>\w+)/dgm,
  rust: /^[ \t]*(?:pub )?(?:async )?fn (?<name>\w+)/dgm,
  java: /^[ \t]*(?:public )?(?:void|fun|class) (?<name>\w+)/dgm,
};

const ASSERTION =
  /(?<![\w.])(?:(?:self|t|pytest)\.)?(?:(?:TEST_|ck_|mu_|debug_)?(?:assert|ASSERT|Assert)\w*|expect(?=\()|EXPECT_\w+|require(?=\.[A-Z])|raises(?=\())|\.should\b|\bt\.(?:is|not|ok|true|false|same|throws|\w*[eE]qual)\w*\(/g;
/** Go has no assertions. The message below the condition may be reworded freely. */
const GO_ASSERTION = /\bif .*(?=\{\s{1,80}\w+\.(?:Error|Fatal|Fail)\w*\()/g;
const ROW = /(?<=^[ \t]{1,40})[[({].*[\])}],?$/gm;
const IMPORT = /^\s*(?:import|from|use|#include)\b|\brequire\(/;

const SWITCHES: [Switch["kind"], Patterns][] = [
  [
    "expects-failure",
    {
      js: /(?<=\b(?:test|it))\.(?:failing|fails)(?=\()/g,
      python: /@(?:\w+\.)*(?:xfail(?=\(\s*\w+=|\(\)|$)|expectedFailure\b)/gm,
    },
  ],
  [
    "skips",
    {
      js: /(?<=\b(?:test|it|describe|suite)(?:\.\w+)?)\.(?:skip|only)\b|(?<![\w.])(?:x(?:it|test|describe)|f(?:it|describe))\("|(?<=",\s{0,80}\{[^{}]{0,80})\b(?:skip|todo|only): (?:true|")/g,
      python: /@(?:\w+\.)*skip\b|^pytestmark\b.*\.(?:skip|xfail)\b/gm,
      go: /(?<=^\t)\w+\.Skip(?:f|Now)?\(/gm,
      rust: /#\[ignore\b/g,
      java: /@(?:Disabled|Ignore)\b/g,
    },
  ],
  [
    "may-skip",
    {
      js: /\b(?:this|t|ctx|context)\.(?:skip|todo)\(|\.(?:skipIf|runIf)\(|(?<=",\s{0,80}\{[^{}]{0,80})\bskip: |\breturn;?\s*?$|\bcatch ?[({]/gm,
      python:
        /\b(?:skip(?:if|If|Unless|Test)?|xfail|importorskip)\(|\breturn$|\b__test__ = False|\bexcept(?::|.*\b(?:AssertionError|(?:Base)?Exception)\b)|\bsuppress\(/gm,
      go: /\.Skip(?:f|Now)?\(|\breturn$(?<!(?:Error|Fatal|Fail).{0,200}\s{1,80}return)|\brecover\(\)|\bif .*\{\s{1,80}\w+\.Logf?\(.*\s{1,80}\}/gm,
      rust: /\breturn;|#\[should_panic/g,
      java: /@(?:Dis|En)abled\w+|\bassume\w+\(|\breturn;|\bcatch \(/g,
    },
  ],
];

/** pytest and unittest look no further than these. */
const PYTHON_TESTS = /(^|\/)(test[^/]*|[^/]*_test)\.py$/;

export class TestFile {
  readonly blocks: Block[];
  readonly #starts: number[];

  constructor(readonly source: Code) {
    const { language, bare, code, path } = source;
    const heads = [...bare.matchAll(BLOCK[language] ?? /$^/g)];
    this.#starts = heads.map(({ index }) => index);
    this.blocks = heads.map(({ index, groups, indices }, at) => {
      const [from = 0, to = 0] = indices?.groups?.title ?? [];
      const name = groups?.name ?? code.slice(from + 1, to - 1);
      const isTest = { python: /^test/i.test(name) && PYTHON_TESTS.test(path), go: /^(Test|Example|Fuzz)/.test(name) };
      const end = heads[at + 1]?.index ?? bare.length;
      return { name, start: index, end, isTest: language === "python" || language === "go" ? isTest[language] : true };
    });
  }

  assertions(): Found[] {
    const { source } = this;
    const stated = this.#find(ASSERTION).flatMap((found) => {
      const line = source.lineAt(found.start);
      const start = source.startOf(line);
      const text = source.bare.slice(start, source.startOf(line + 1)).trimEnd();
      const groups = [...text.matchAll(/\(/g)].map(({ index }) => source.endOfGroup(start + index));
      return IMPORT.test(text) ? [] : { ...found, end: Math.max(start + text.length, ...groups) };
    });
    return source.language === "go" ? [...stated, ...this.#find(GO_ASSERTION)] : stated;
  }

  /** The lines of tables of cases. */
  rows(): Found[] {
    return this.#find(ROW);
  }

  switches(): Switch[] {
    const lines = new Map<number, Switch>();
    for (const [kind, patterns] of SWITCHES) {
      for (const found of this.#find(patterns[this.source.language])) {
        const line = this.source.lineAt(found.start);
        if (!lines.has(line)) lines.set(line, { ...found, kind });
      }
    }
    return [...lines.values()];
  }

  #find(pattern: RegExp | undefined): Found[] {
    const { source } = this;
    let next = 0;
    return [...(pattern ? source.bare.matchAll(pattern) : [])].map(({ 0: text, index: start }) => {
      while ((this.#starts[next] ?? Infinity) <= start) next++;
      const isDecorator = /^\s*(@|#\[)/.test(source.bare.slice(source.startOf(source.lineAt(start)), start + 2));
      return { start, end: start + text.length, owner: this.blocks[isDecorator ? next : next - 1]?.name ?? "" };
    });
  }
}
