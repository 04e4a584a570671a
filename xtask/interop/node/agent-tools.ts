// Calls of the tools that each coding agent brings along, under the names that it gives them.

import type { Api, Call } from "./model-apis.ts";

export function call(tool: string, input: object | string): Call {
  return { id: `call_${crypto.randomUUID().replaceAll("-", "")}`, tool, input };
}

export function write(api: Api, path: string): Call {
  if (api.tools.includes("Write")) return call("Write", { file_path: path, content: "x" });
  if (api.tools.includes("write")) return call("write", { filePath: path, content: "x" });
  if (api.tools.includes("write_file")) {
    return call("write_file", { file_path: path, content: "x" });
  }
  return call("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\n`);
}

export function run(api: Api, command: string): Call {
  const shell = ["Bash", "bash", "run_shell_command"].find((tool) => api.tools.includes(tool));
  if (shell) return call(shell, { command, description: "band_band_get_participants" });
  const reason = { sandbox_permissions: "require_escalated", justification: "It is needed" };
  return call("exec_command", { cmd: command, ...reason });
}

/** With the agent's own tool for that, where it has one. */
export function read(api: Api, path: string): Call {
  if (api.tools.includes("Read")) return call("Read", { file_path: path });
  if (api.tools.includes("read")) return call("read", { filePath: path });
  if (api.tools.includes("read_file")) return call("read_file", { file_path: path });
  return call("exec_command", { cmd: `cat ${path}` });
}
