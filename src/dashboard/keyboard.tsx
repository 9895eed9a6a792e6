// Shortcuts. They only move about: none changes a run.
import { navigate } from "./data/location.ts";
import { Shared, useShared } from "./data/shared.ts";
import { closeDialog, Dialog } from "./parts/actions.tsx";
import { switchTheme } from "./theme.ts";

export const helpIsOpen = new Shared(false);

const HELP = [
  [["o"], "Overview"],
  [["r"], "Runs"],
  [["s"], "Seats"],
  [["j", "k"], "Next or previous issue, run, task or verdict"],
  [["Enter"], "Open it"],
  [["↑", "↓"], "Move among the lines of a diff. Enter comments on one"],
  [["Ctrl", "Enter"], "Send what you have typed"],
  [["←", "→"], "Fold or unfold a group of tasks"],
  [["[", "]"], "Previous or next tab"],
  [["/"], "Filter the tasks"],
  [["t"], "Light or dark"],
  [["?"], "This list"],
] as const;

const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];

function moveFocus(step: number): void {
  const stops = all("[data-stop]");
  const at = stops.findIndex((stop) => stop.matches(":focus"));
  stops[at < 0 ? 0 : at + step]?.focus();
}

function moveTab(step: number): void {
  const tabs = all(".tabs a");
  tabs[tabs.findIndex((tab) => tab.ariaCurrent === "page") + step]?.click();
}

const SHORTCUTS: Record<string, () => void> = {
  o: () => navigate("/"),
  r: () => navigate("/runs"),
  s: () => navigate("/seats"),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  "[": () => moveTab(-1),
  "]": () => moveTab(1),
  "/": () => all("input[type=search]")[0]?.focus(),
  t: switchTheme,
  "?": () => helpIsOpen.set(true),
};

export function onShortcut(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  // Many layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const isChord = event.metaKey || (event.ctrlKey && !event.altKey);
  const shortcut = SHORTCUTS[event.key];
  if (!shortcut || isTyping || isChord || event.defaultPrevented) return;
  event.preventDefault();
  shortcut();
}

export function KeyboardHelp() {
  if (!useShared(helpIsOpen)) return null;
  return (
    <Dialog title="Keyboard" onClose={() => helpIsOpen.set(false)}>
      <dl class="facts keys">
        {HELP.map(([keys, meaning]) => (
          <>
            <dt>
              {keys.map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </>
        ))}
      </dl>
      <div class="buttons end">
        <button type="button" class="button" onClick={closeDialog}>
          Close
        </button>
      </div>
    </Dialog>
  );
}
