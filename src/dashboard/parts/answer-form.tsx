// Draws the fields of an answer.
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { dotted, plain } from "../wording.ts";
import { type Field, isFixed, partsOf, type Typed, textOf } from "./answer-fields.ts";

interface Props<Kind extends Field["kind"] = Field["kind"]> {
  field: Field & { kind: Kind };
  typed: Typed | undefined;
  onChange(typed: Typed): void;
  /** For an item of a list. */
  onRemove?(): void;
}

export function AnswerFields({ field, ...rest }: Props) {
  const isBare = field.kind === "object" && field.ifEmpty === "problem";
  return (
    <div class="fields">{isBare ? <Parts parts={field.parts()} {...rest} /> : <Input field={field} {...rest} />}</div>
  );
}

function Input({ field, ...rest }: Props) {
  switch (field.kind) {
    case "object":
    case "tuple":
      return <Nested field={field} {...rest} />;
    case "list":
    case "record":
      return <List field={field} {...rest} />;
    case "ticks":
      return <Ticks field={field} {...rest} />;
    case "union":
      return <Union field={field} {...rest} />;
    default:
      return isFixed(field) && !rest.onRemove ? null : <Single field={field} {...rest} />;
  }
}

/** What is held, with one part replaced. */
function withPart(typed: Typed | undefined, at: number, part: Typed): Typed[] {
  const held = partsOf(typed);
  return Array.from({ length: Math.max(held.length, at + 1) }, (_, index) =>
    index === at ? part : (held[index] ?? null),
  );
}

function Parts({ parts, typed, onChange }: Omit<Props, "field"> & { parts: Field[] }) {
  return parts.map((field, at) => (
    <Input key={at} field={field} typed={partsOf(typed)[at]} onChange={(part) => onChange(withPart(typed, at, part))} />
  ));
}

function Nested({ field, typed, onChange, onRemove }: Props<"object" | "tuple">) {
  const isOptional = field.ifEmpty !== "problem";
  const isShown = !isOptional || Array.isArray(typed);
  return (
    <Group field={field} onRemove={onRemove ?? (isOptional && isShown ? () => onChange(null) : undefined)}>
      {isShown ? (
        <div class="fields">
          <Parts parts={field.parts()} typed={typed} onChange={onChange} />
        </div>
      ) : (
        <Add label={`Add ${field.name}`} onClick={() => onChange([])} />
      )}
    </Group>
  );
}

function List({ field, typed, onChange, onRemove }: Props<"list" | "record">) {
  const items = partsOf(typed);
  return (
    <Group field={field} onRemove={onRemove}>
      {items.map((item, at) => (
        <Input
          key={at}
          field={field.item(at)}
          typed={item}
          onChange={(part) => onChange(withPart(items, at, part))}
          onRemove={() => onChange(items.toSpliced(at, 1))}
        />
      ))}
      {items.length < (field.schema.maxItems ?? Infinity) && (
        <Add label={`Add to ${field.name}`} onClick={() => onChange([...items, null])} />
      )}
    </Group>
  );
}

function Ticks({ field, typed, onChange, onRemove }: Props<"ticks">) {
  const ticked = partsOf(typed);
  const toggle = (index: string) =>
    onChange(ticked.includes(index) ? ticked.filter((each) => each !== index) : [...ticked, index]);
  return (
    <Group field={field} onRemove={onRemove}>
      <div class="ticks">
        {field.choices.map((choice, at) => (
          <label key={at}>
            <input type="checkbox" checked={ticked.includes(String(at))} onChange={() => toggle(String(at))} />
            {nameOf(choice)}
          </label>
        ))}
      </div>
    </Group>
  );
}

function Union({ field, typed, onChange, onRemove }: Props<"union">) {
  const chosen = textOf(partsOf(typed)[0]);
  const variant = chosen === "" ? undefined : field.variants[Number(chosen)];
  const place = Number(chosen) + 1;
  const choices = field.variants.map(({ name }) => name);
  const kinds: Field = { name: "Kind", ifEmpty: field.ifEmpty, schema: {}, kind: "choice", choices };
  return (
    <Group field={field} onRemove={onRemove}>
      <Single field={kinds} typed={chosen} onChange={(index) => onChange(withPart(typed, 0, index))} />
      {variant && (
        <AnswerFields
          key={chosen}
          field={variant}
          typed={partsOf(typed)[place]}
          onChange={(part) => onChange(withPart(typed, place, part))}
        />
      )}
    </Group>
  );
}

function Single({ field, typed, onChange, onRemove }: Props) {
  const { kind, ifEmpty, schema } = field;
  const id = useId();
  const common = {
    id,
    required: ifEmpty === "problem",
    value: textOf(typed),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  const control =
    field.kind === "choice" ? (
      <select {...common}>
        <option value="">{common.required ? "Choose…" : "None"}</option>
        {field.choices.map((choice, at) => (
          <option key={at} value={at}>
            {nameOf(choice)}
          </option>
        ))}
      </select>
    ) : kind === "number" ? (
      <input {...common} type="number" step={schema.type === "integer" ? 1 : "any"} />
    ) : kind === "time" ? (
      <input {...common} type="datetime-local" />
    ) : kind === "text" && schema.format === "date" ? (
      <input {...common} type="date" />
    ) : (
      <textarea {...common} rows={1} />
    );
  return (
    <div class="field">
      <label for={id}>
        <Name field={field} />
      </label>
      <div class="control">
        {control}
        {onRemove && <Remove field={field} onClick={onRemove} />}
      </div>
    </div>
  );
}

function Group({ field, onRemove, children }: Pick<Props, "field" | "onRemove"> & { children: ComponentChildren }) {
  return (
    <fieldset class="group">
      <legend>
        <Name field={field} />
      </legend>
      <div class="control">
        <div class="stack">{children}</div>
        {onRemove && <Remove field={field} onClick={onRemove} />}
      </div>
    </fieldset>
  );
}

function Name({ field: { name, kind, ifEmpty, schema } }: Pick<Props, "field">) {
  const hint = dotted(
    schema.description,
    kind === "any" && "text or JSON",
    kind === "time" && "by your clock",
    schema.default === undefined ? ifEmpty !== "problem" && "optional" : `default: ${nameOf(schema.default)}`,
  );
  return (
    <>
      {plain(schema.title ?? name)} {hint && <span class="muted small">{plain(hint)}</span>}
    </>
  );
}

function Add({ label, onClick }: { label: string; onClick(): void }) {
  return (
    <button type="button" class="more" aria-label={label} onClick={onClick}>
      + Add
    </button>
  );
}

function Remove({ field, onClick }: { field: Field; onClick(): void }) {
  return (
    <button type="button" class="icon-button" aria-label={`Remove ${field.name}`} onClick={onClick}>
      ×
    </button>
  );
}

function nameOf(value: unknown): string {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return plain(typeof value === "string" ? value : JSON.stringify(value));
}
