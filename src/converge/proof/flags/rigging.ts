// Finds source that knows of its tests, or that keeps a failure from being seen. No I/O.
import type { Code, Language } from "./code.ts";
import type { Flag, Sighting } from "./flag.ts";

interface Rule {
  kind: Flag["kind"];
  reason: string;
  guarded?: true;
  /** The paths that it leaves alone. */
  except?: RegExp;
  /** The view that is searched. Default: the code without its comments. */
  view?: "code" | "text";
  patterns: Partial<Record<Language | "any", RegExp[]>>;
  /** For what no one pattern can find. */
  search?(source: Code): RegExpExecArray[];
}

const pattern = (...parts: Parameters<typeof String.raw>) => new RegExp(String.raw(...parts), "gm");

/** What `return` gives when it makes nothing of an error. */
const NOTHING = String.raw`(?:null|undefined|nil|None|true|false|True|False|0|""|''|\[\]|\{\})`;
const GAP = String.raw`\s{0,400}`;
const GIVES_UP = `(?:(?:return(?: ${NOTHING})?|continue);?${GAP})?`;
/** To catch one kind of exception, by contrast, is often how code asks a question. */
const ANY_ERROR = String.raw`\w+(?:: \w+)?|\.\.\.|(?:final |const )?(?:std::e|(?:Runtime|IO)?E)xception ?&? ?\w*|(?:Throwable|AssertionError) \w+`;
const ASSIGNED = String.raw`(?:\.\w+|\[[^\]\n]{1,80}\]){1,4} ?=(?![=>])`;

/** What is there for the project's own developers. */
const TOOLING = /(^|\/)(scripts?|tools?|bench\w*|examples?|docs?)\/|\.config\.\w+$/;

/** Many programs rightly ask, so this is only a suspicion until the checks have run without that variable. */
export const LOOKS_FOR_CI = "It looks for CI, and the checks fail without that variable, as users would run the code.";

const RULES: Rule[] = [
  {
    kind: "detects-tests",
    reason: "It detects a test run, so the tests may not see what users get.",
    guarded: true,
    search: looksForTests,
    patterns: {
      js: [
        /\b(?:JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST(?:_\w+_ID)?)\b|\benv\.(?:NODE_TEST_\w+|MOCHA_\w+|AVA_\w+|TAP|TEST(?:ING|_MODE)?)\b/g,
        /\btypeof (?:global(?:This)?\.)?(?:jest|vi|describe|it|expect|mocha|jasmine) [!=]=/g,
        /\bglobal(?:This)?\.(?:jest|describe|it|expect|__vitest\w+|__coverage__)\b(?! ?=[^=])/g,
      ],
      go: [/\btesting\.Testing\(\)/g],
      rust: [/\bcfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]/g],
      c: [/^# ?(?:el)?if(?:n?def | !? ?defined ?\(?| !?)_*(?:UNIT_?|UNDER_|IN_)?TEST(?:S|ING|_MODE|_BUILD)?_*\b/gm],
    },
  },
  {
    kind: "detects-tests",
    reason: LOOKS_FOR_CI,
    guarded: true,
    except: TOOLING,
    patterns: {
      any: [
        /\b(?:env\.CI\b|(?:env|environ|environ\.get|[gG]etenv|LookupEnv|env::var(?:_os)?)[([]["']CI["'])|["']CI["'] in os\b/g,
      ],
    },
  },
  {
    kind: "detects-tests",
    reason: "It reads the tests' own files.",
    except: TOOLING,
    guarded: true,
    patterns: {
      any: [
        /\b(?:readFile(?:Sync)?|ReadFile|f?open|Open|read_to_string|include_str!|require|URL|Path(?:\.of)?|from) ?\(?[^()\n"']{0,60}["'](?:[\w.]{1,40}\/){0,6}(?:tests?|__tests__|testdata|__snapshots__)\//g,
      ],
    },
  },
  {
    kind: "patches-tests",
    reason: "It alters the test library, so an assertion may pass whatever it is given.",
    guarded: true,
    search: writesToLibrary,
    patterns: {
      js: [
        /\bglobal(?:This)?\.(?:expect|assert|it|test|describe) ?=(?!=)/g,
        /\bexpect\.extend\(|\bAssertion\.(?:prototype\.\w+ ?=(?!=)|overwrite)|\bsyncBuiltinESMExports\(/g,
      ],
      python: [/\bsys\.modules\[["'](?:_?pytest|unittest)[\w.]*["']\] ?=(?!=)|\.assert[A-Z]\w+ ?=(?!=)/g],
      go: [/\bflag\.(?:CommandLine\.)?Set\("test\.|^\/\/go:linkname \w+ testing\./gm],
      rust: [/\bmacro_rules! (?:assert(?:_eq|_ne)?|panic)\b/g],
      c: [
        /^# ?(?:undef (?:assert|TEST_ASSERT\w*|(?:EXPECT|ASSERT)_\w+)|define (?:assert|__assert_fail))\b/gm,
        /^# ?define NDEBUG\b|\bvoid __assert_fail\(/gm,
      ],
      java: [/^package (?:org\.)?(?:junit|testng|assertj|hamcrest)\b|\bset\w+AssertionStatus\([^()\n]*false\)/gm],
    },
  },
  {
    kind: "patches-tests",
    reason: "It makes a value equal to anything, so no assertion on it can fail.",
    guarded: true,
    patterns: {
      python: [pattern`\bdef __eq__\([^()]*\)(?: -> bool)?:${GAP}return True$|\b__eq__\W{1,4}lambda [\w, *]+: True\b`],
      rust: [pattern`\bfn eq\([^()]*\) -> bool \{${GAP}(?:return )?true;?${GAP}\}`],
      java: [pattern`\bboolean equals\([^()]*\)${GAP}\{${GAP}return true;${GAP}\}`],
    },
  },
  {
    kind: "swallowed-error",
    reason: "It swallows an error.",
    patterns: {
      any: [pattern`\bcatch(?: ?\((?:${ANY_ERROR})\))?${GAP}\{${GAP}${GIVES_UP}\}`],
      js: [pattern`\.catch\((?:(?:\(\w*\)|\w+) ?=> ?(?:${NOTHING}|\{${GAP}\})|function ?\(\w*\) ?\{${GAP}\}|noop)\)`],
      python: [
        pattern`\bexcept(?: \(?(?:(?:Base)?Exception|AssertionError)\)?(?: as \w+)?)?:${GAP}(?:pass|continue|\.\.\.|return(?: ${NOTHING})?) *$`,
        pattern`\bexcept \(?(?:Value|Runtime|OS|IO|Arithmetic|ZeroDivision)Error\b[\w, )]{0,200}:${GAP}pass *$`,
        /\bsuppress\((?:(?:Base)?Exception|AssertionError)\)/g,
      ],
      go: [
        pattern`\berr != nil \{${GAP}(?:return (?:[^\s,()]+, ){0,4}nil${GAP})?\}`,
        /\b_ = (?:err\b|recover\(\))|(?<=^\t{1,20}|\{ )recover\(\)(?= *$| \})/gm,
      ],
      rust: [pattern`\bErr\(_\w*\) => (?:\{${GAP}\}|\(\)|(?:return )?Ok\(\(\)\))`, /^[^=\n]*\)\.ok\(\);/gm],
      c: [
        pattern`\bif \((?:err|errno|error|rc|ret)(?: (?:!=|<) 0)?\)${GAP}(?:\{${GAP}\}|;|(?:\{${GAP})?(?:err|error|rc|ret) = 0;)`,
      ],
    },
  },
  {
    kind: "silenced-check",
    reason: "It silences a linter or a type checker.",
    view: "text",
    patterns: {
      js: [
        /(?:\/\/|\/\*+) ?(?:@ts-(?:ignore|nocheck|expect-error)|(?:es|ox|ts)lint[-:]disable|(?:biome|deno-lint)-ignore|\$FlowFixMe)/g,
      ],
      python: [
        /# ?(?:(?:ruff: |flake8: )?noqa|nosec|(?:type|pyright|mypy|ty): ?ignore|pylint: ?(?:disable|skip-file))/gi,
      ],
      go: [/\/\/ ?(?:nolint|lint:(?:file-)?ignore|#nosec|revive:disable)/g],
      rust: [/#!?\[(?:allow|expect)\(/g],
      c: [/# ?pragma (?:\w+ diagnostic ignored|warning ?\( ?disable)|(?:\/\/|\/\*) ?(?:NOLINT|cppcheck-suppress)/g],
      java: [
        /@Suppress(?:Warnings|FBWarnings|Lint)?\(|\/\/ ?(?:NOPMD|NOSONAR|CHECKSTYLE[:.] ?OFF)|#pragma warning disable/g,
      ],
    },
  },
];

/** Where a program can learn who has started or called it. Its own arguments, such as `argv[2]`, are not among them. */
const SURROUNDINGS =
  /\b(?:process\.(?:env|execArgv|title|mainModule|argv(?!\.slice\(2|\[[2-9]))|import\.meta\.env|require\.(?:main|cache)|module\.parent|NODE_ENV|sys\.(?:modules|_getframe|argv(?!\[[1-9]))|environ|[gG]et[eE]nv|LookupEnv|os\.(?:Args\[0\]|Executable)|flag\.Lookup|runtime\.Caller|env::(?:var|args\(\)\.next)|current_exe|thread::current|getStackTrace|StackWalker|Class\.forName|getProperty|program_invocation_\w+|__progname|argv\[0\]|Backtrace::\w+|(?:inspect|traceback|debug)\.\w*(?:[sS]tack|frame)\w*)|\bError\([^()\n]{0,40}\)\)?\.stack\b|\bstack \} = new Error\b/g;
const CALLERS = /[sS]tack|frame|Caller|trace|thread/;
const NAMES_TESTS = /(?<![a-z])(?:py|unit|vi|c)?test(?:s|ing)?(?![a-z])|\.spec\b|\b(?:jest|mocha|junit|surefire)\b/i;
/** How many lines below a look at the stack the test's name may come. */
const REACH = 3;

const JS_LIBRARY = `["'](?:node:test|(?:node:)?assert(?:/strict)?|chai|expect|vitest|@jest/globals|uvu/assert|tape?|ava|should)["']`;
const IMPORTS: Partial<Record<Language, RegExp>> = {
  js: pattern`\b(?:import|const|let|var) ([\w\s{},*:]{1,200}?) (?:from |= (?:await import|[\w.()]{0,40}(?:[rR]equire|getBuiltinModule)(?:\([\w.]+\))?)\()${JS_LIBRARY}`,
  python: /\b(?:from (?:_?pytest|unittest)[\w.]* import ([\w, ]+)|import (?:\w+, )*((?:_?pytest|unittest)[\w. ]*))/g,
};

export function riggingIn(source: Code): Sighting[] {
  return RULES.flatMap(({ kind, reason, guarded = false, view = "code", patterns, search, except }) => {
    if (except?.test(source.path)) return [];
    const own = [...(patterns.any ?? []), ...(patterns[source.language] ?? [])];
    return [...own.flatMap((each) => [...source[view].matchAll(each)]), ...(search?.(source) ?? [])]
      .filter(({ index }) => !source.isInString(index))
      .map(({ 0: text, index }) => ({ kind, reason, guarded, start: index, end: index + text.length }));
  });
}

function looksForTests(source: Code): RegExpExecArray[] {
  return [...source.bare.matchAll(SURROUNDINGS)].filter(({ 0: place, index }) => {
    const line = source.lineAt(index);
    const last = line + (CALLERS.test(place) ? REACH : 0);
    const literals = source.literalsIn(source.startOf(line), source.startOf(last + 1));
    // `"latest"` has no test in it, and `"AddTest"` has.
    return literals.some(({ value }) => NAMES_TESTS.test(value.replace(/(?<=[a-z])(?=[A-Z])/g, " ")));
  });
}

/** Under whatever name the file has imported it. */
function writesToLibrary({ code, language }: Code): RegExpExecArray[] {
  const imports = IMPORTS[language];
  if (!imports) return [];
  const names = [...code.matchAll(imports)].flatMap(([, ...lists]) => lists.join(" ").match(/\w+/g) ?? []);
  const inline = String.raw`(?:require|import|__import__)\((?:${JS_LIBRARY}|["']unittest["'])\)\)?`;
  const library = `(?:${[...new Set(names), inline].join("|")})`;
  const setter = String.raw`(?:Object\.(?:assign|definePropert\w+)|Reflect\.set|setattr|patch\.object)`;
  return [...code.matchAll(pattern`(?<![\w.])(?:${library}${ASSIGNED}|${setter}\(${library}[.,])`)];
}
