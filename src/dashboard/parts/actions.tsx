// What a person does to a run or a seat, and how they hear what came of it.
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { refusalOf } from "../data/api.ts";
import { Shared, useShared } from "../data/shared.ts";
import { Problem } from "./text.tsx";

const TOAST_MS = 4_000;

/** The words that say it is done, or what the gateway said came of it. */
type Outcome = string | { outcome: string; message: string };
export type Work = () => Promise<Outcome>;

const toast = new Shared<{ text: string; failed?: boolean; stays?: boolean } | undefined>(undefined);

/** What is not simply done stays until it is dismissed. */
export function Toast() {
  const shown = useShared(toast);
  useEffect(() => {
    if (!shown || shown.failed || shown.stays) return;
    const timer = setTimeout(() => toast.set(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toasts" role="status">
      {shown && (
        <button type="button" class={shown.failed ? "toast failed" : "toast"} onClick={() => toast.set(undefined)}>
          {shown.text}
        </button>
      )}
    </div>
  );
}

/** One at a time. Buttons show `busy` with `aria-disabled`, since `disabled` would lose the keyboard's place. */
export function useAction() {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  const underWay = useRef(false);
  const isGone = useRef(false);
  useLayoutEffect(() => {
    return () => {
      isGone.current = true;
    };
  }, []);
  /** Resolves with the reason, if it was refused. */
  async function act(work: Work): Promise<string | undefined> {
    if (underWay.current) return undefined;
    underWay.current = true;
    setState({ busy: true });
    const error = await work().then(
      (said) =>
        void toast.set(
          typeof said === "string" ? { text: said } : { text: said.message, stays: said.outcome !== "done" },
        ),
      (thrown) => refusalOf(thrown).message,
    );
    underWay.current = false;
    setState({ error });
    // The run may have changed meanwhile, and taken away the form that would show it.
    if (error && isGone.current) announceFailure(error);
    return error;
  }
  return { busy, error, act };
}

/** For a refusal that has no form left to show it. */
export const announceFailure = (text: string) => toast.set({ text, failed: true });

export function ActionButton({ work, children }: { work: Work; children: ComponentChildren }) {
  const { busy, act } = useAction();
  const onClick = () => act(work).then((text) => text && announceFailure(text));
  return (
    <button type="button" class="button" aria-disabled={busy} onClick={onClick}>
      {children}
    </button>
  );
}

export function Form(props: { class?: string; onSubmit(data: FormData): void; children: ComponentChildren }) {
  return (
    <form
      class={props.class}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(new FormData(event.currentTarget));
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) event.currentTarget.requestSubmit();
      }}
    >
      {props.children}
    </form>
  );
}

export function Dialog({ title, onClose, children }: { title: string; onClose(): void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Closed this way, a dialog gives the focus back to what opened it. */
export const closeDialog = () => document.querySelector("dialog")?.close();

interface AskFirstProps {
  label: string;
  title: string;
  confirm: string;
  danger?: boolean;
  work(data: FormData): Promise<Outcome>;
  children: ComponentChildren;
}

/** A button whose action needs a second look, or some words. */
export function AskFirst({ label, ...props }: AskFirstProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && (
        <Dialog title={props.title} onClose={() => setOpen(false)}>
          <Confirmation {...props} />
        </Dialog>
      )}
    </>
  );
}

function Confirmation({ confirm, danger, work, children }: Omit<AskFirstProps, "label">) {
  const { busy, error, act } = useAction();
  const submit = (data: FormData) =>
    act(async () => {
      const done = await work(data);
      closeDialog();
      return done;
    });
  return (
    <Form class="stack" onSubmit={submit}>
      {children}
      <Problem>{error}</Problem>
      <div class="buttons end">
        <button type="button" class="button" onClick={closeDialog}>
          Back
        </button>
        <button type="submit" class={danger ? "button danger" : "button primary"} aria-disabled={busy}>
          {confirm}
        </button>
      </div>
    </Form>
  );
}
