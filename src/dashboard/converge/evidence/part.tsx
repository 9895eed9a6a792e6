import type { ComponentChildren } from "preact";

export function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="part stack">
      <h4 class="label">{title}</h4>
      {children}
    </div>
  );
}
