// Written by `memory-rlm install --client opencode`, which overwrites any change.
// It passes OpenCode's events to memory-rlm's hook command, and the answers on to the model.
import { spawn } from "node:child_process";

const [program, ...words] = [/* command */];
const level = [/* level */];
const TIMEOUT_MS = 10_000;
const TOOLS = ["bash", "edit", "write", "read", "apply_patch", "patch", "todowrite"];

/** Resolves to the text for the model, which is empty if anything goes wrong. */
const run = (event, payload) =>
  new Promise((resolve) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const child = spawn(program, [...words, event, ...level], options);
    const timer = setTimeout(() => (child.kill(), resolve("")), TIMEOUT_MS);
    const chunks = [];
    const finish = () => (clearTimeout(timer), resolve(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.on("error", finish).on("close", finish);
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((output) => (output && JSON.parse(output).context) || "")
    .catch(() => "");

export const MemoryRlm = async ({ client, directory }) => {
  const sessions = new Map();
  const send = (event, { sessionID, parentID }, fields) =>
    run(event, { sessionID, parentID, cwd: directory, ...fields });

  /** A subagent's session has a parent, and gets no briefing. */
  const begin = async (sessionID) => {
    const { data } = await client.session.get({ path: { id: sessionID } });
    const session = { sessionID, parentID: data.parentID };
    if (!session.parentID) session.briefing = await send("SessionStart", session, { source: "startup" });
    return session;
  };

  const hooks = {
    // The client keeps only the command's expanded template, which would pass for the person's words.
    "command.execute.before": async ({ command, arguments: given }, { parts }) => {
      const part = parts.find((each) => each.type === "text");
      if (part) part.metadata = { ...part.metadata, memoryRlmTyped: `/${command} ${given}`.trim() };
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!sessions.has(sessionID)) sessions.set(sessionID, await begin(sessionID));
      const typed = parts.filter((part) => part.type === "text");
      const text = await send("UserPromptSubmit", sessions.get(sessionID), { parts: typed });
      if (!text) return;
      const id = `${parts.at(-1).id}m`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const briefing = sessions.get(sessionID)?.briefing;
      if (briefing) system.push(briefing);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool) || !sessions.has(sessionID)) return;
      const state = { input: args, output: result.output, metadata: result.metadata };
      const text = await send("PostToolUse", sessions.get(sessionID), { tool, state });
      if (text) result.output += `\n\n${text}`;
    },
    event: async ({ event }) => {
      const session = sessions.get(event.properties?.sessionID);
      if (!session) return;
      if (event.type === "session.idle") await (session.stopping = send("Stop", session));
      if (event.type === "session.compacted" && !session.parentID) {
        session.briefing = (await send("SessionStart", session, { source: "compact" })) || session.briefing;
      }
    },
    dispose: async () => {
      const own = [...sessions.values()].filter((session) => !session.parentID);
      await Promise.all(own.map(async (session) => (await session.stopping, send("SessionEnd", session))));
    },
  };
  // An error in a plugin's hook would end the person's turn.
  const guarded = (hook) => (...given) => hook(...given).catch(() => {});
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guarded(hook)]));
};
