/** The address comes from a forge's answer, so only a web address becomes a link. */
export function ForgeLink({ url, children, ...props }: { url: string; class?: string; children: string }) {
  if (!/^https?:\/\//i.test(url)) return <span>{children}</span>;
  return (
    <a href={url} target="_blank" rel="noreferrer" {...props}>
      {children}
    </a>
  );
}
