/**
 * Has a child get each signal once, as if it were this process.
 *
 * A terminal signals the whole process group, and so the child too, but a supervisor may signal this
 * process alone. Node.js does not say which it was, and a second signal ends the child's work at
 * once. So a witness waits in the group: a signal that it survives has not reached the child.
 */

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";

const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;
/** A line dismisses the witness. If its input ends without one, this process was killed. */
const WITNESS_SCRIPT = 'read -r line || kill -s TERM "$0"';

export function relaySignals(child: ChildProcess): void {
  const { pid } = child;
  if (pid === undefined) return;
  if (process.platform === "win32") {
    // The console tells the child itself, and Windows ends the child when this process ends.
    for (const signal of SIGNALS) process.on(signal, () => {});
    return;
  }

  let dismissWitness = startWitness(pid);
  const relay = async (signal: NodeJS.Signals): Promise<void> => {
    const hasSurvived = dismissWitness();
    dismissWitness = startWitness(pid);
    if (await hasSurvived) child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, relay);
  child.on("exit", () => {
    for (const signal of SIGNALS) process.off(signal, relay);
    void dismissWitness();
  });
}

/** Returns a function that dismisses the witness, and tells whether it had met no signal. */
function startWitness(childId: number): () => Promise<boolean> {
  const witness = spawn("/bin/sh", ["-c", WITNESS_SCRIPT, String(childId)], {
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Where there is no shell to start, every signal is passed on.
  const hasSurvived = once(witness, "exit").then(
    ([status]) => status === 0,
    () => true,
  );
  // A write to a dead witness fails, which is no fault.
  witness.stdin.on("error", () => {});
  return () => {
    witness.stdin.end("\n");
    return hasSurvived;
  };
}
