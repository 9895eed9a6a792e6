/** The start and the end of a long text, with a count of what lies between. A runner's verdict is at the end. */
export function clip(text: string, longest: number): string {
  if (text.length <= longest) return text;
  const head = Math.floor(longest / 4);
  const clipped = `${text.slice(0, head)}\n[${text.length - longest} characters left out]\n${text.slice(head - longest)}`;
  // A cut may split a surrogate pair, and model APIs refuse half of one.
  return clipped.replace(/\p{Surrogate}/gu, "");
}
