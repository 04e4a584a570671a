// The commands that a host understands at the start of a message.

/** @import { Person } from "./types.js" */

const COMMANDS = [
  { name: "/status", does: "Show what it is doing" },
  { name: "/stop", does: "End its turn in this room" },
  { name: "/retry", does: "Run the last failed message again" },
  { name: "/new", does: "Start a new session" },
  { name: "/set", does: "Choose its model or mode" },
  { name: "/help", does: "List the commands" },
];

/**
 * Where the command that `text` ends with starts, and what it could become. A command reaches only
 * an agent that it mentions, so a bare one is addressed to the first that is online.
 * @param {string} text
 * @param {Person[]} people
 */
export function completeCommand(text, people) {
  const [, mentions = "", typed] = text.match(/^((?:@\S+ +)*)(\/\w*)$/) ?? [];
  const agents = people.filter(({ type }) => type === "Agent");
  const agent = agents.find(({ online }) => online) ?? agents[0];
  if (!typed || !agent) return { start: 0, matches: [] };

  const begun = COMMANDS.filter(({ name }) => name.startsWith(typed.toLowerCase()));
  // Enter must send a command that is complete.
  const open = begun.filter(({ name }) => !mentions || name !== typed);
  const matches = open.map(({ name, does }) =>
    mentions
      ? { name, does, text: `${name} ` }
      : { name, does: `${does} · ${agent.name}`, text: `@${agent.handle} ${name} ` },
  );
  return { start: mentions.length, matches };
}
