/** Ctrl-C, `kill` or a closed terminal. The same signal a second time ends the process at once. */
export function onStopSignal(stop: () => void): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, stop);
}

/** Calls `tidy` at each Ctrl-Z, so that the shell gets a clean terminal. The result removes the handler. */
export function beforeSuspend(tidy: () => void): () => void {
  const suspend = () => {
    tidy();
    process.off("SIGTSTP", suspend).kill(process.pid, "SIGTSTP");
    process.on("SIGTSTP", suspend);
  };
  process.on("SIGTSTP", suspend);
  return () => process.off("SIGTSTP", suspend);
}
