// The word after a code fence is not on the page, but it tells a shell's commands from other code.

const KNOWN = new Set(
  `sh bash zsh fish shell shellscript console terminal session sh-session shell-session bash-session shellsession cmd bat
  powershell ps1 pwsh text txt plain plaintext none log output diff patch suggestion mermaid math latex tex csv tsv http
  json jsonc json5 jsonl yaml yml toml ini env properties xml html svg css scss sass less md markdown mdx rst sql graphql
  proto js javascript jsx mjs cjs ts typescript tsx vue svelte py python python3 pycon rb ruby php perl lua r julia go
  golang rs rust c h cpp c++ cs c# csharp fsharp java kotlin kt scala groovy gradle clojure swift objc dart zig elixir
  erlang haskell ocaml nix make makefile cmake docker dockerfile hcl terraform nginx gherkin regex asm code`.split(
    /\s+/,
  ),
);

/** Of what follows a fence. Any other word could be a message, and becomes one that is still no shell's name. */
export function languageIn(info: string): string {
  const word = /[^\s,:{]+/.exec(info)?.[0].toLowerCase() ?? "";
  return word === "" || KNOWN.has(word) ? word : "code";
}
