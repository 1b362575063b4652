import { ask, wiring } from "./carrier.js";

/** Longer than any wait of the server. */
const LONGEST_CALL_MS = 300_000;

/** @param {{ client: any, directory: string }} host */
export const writefence = async ({ client, directory }) => {
  /** @type {Map<string, { session_id: string, agent_id?: string }>} */
  const agents = new Map();

  /** @type {(id: string) => Promise<string>} */
  const mainSession = async (id) => {
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    return parent ? mainSession(parent) : id;
  };

  /** @type {(event: string, id: string, fields?: object) => ReturnType<typeof ask>} */
  const tell = async (event, id, fields) => {
    const session_id = agents.get(id)?.session_id ?? (await mainSession(id));
    agents.set(id, { session_id, agent_id: session_id === id ? undefined : id });
    const answer = await ask(event, { cwd: directory, ...agents.get(id), ...fields });
    const body = { message: answer.message, variant: "warning" };
    if (answer.message) client.tui.showToast({ body }).catch(() => {});
    return answer;
  };

  /** @param {any} call @param {unknown} args */
  const tool = (call, args) => ({
    tool_name: call.tool,
    tool_use_id: call.callID,
    tool_input: args,
  });

  return {
    /** @param {any} config */
    config: async (config) => {
      if (!wiring.server) return;
      const server = { type: "local", command: wiring.server, timeout: LONGEST_CALL_MS };
      config.mcp = { writefence: server, ...config.mcp };
      // It allows a server's tools unasked, even to an agent that may not edit. Later rules win.
      const asks = Object.fromEntries(wiring.writers.map((name) => [`writefence_${name}`, "ask"]));
      const own =
        typeof config.permission === "string" ? { "*": config.permission } : config.permission;
      config.permission = { ...asks, ...own };
    },
    /** @param {any} prompt @param {any} message */
    "chat.message": async ({ sessionID }, { parts }) => {
      const { note } = await tell(
        agents.has(sessionID) ? "UserPromptSubmit" : "SessionStart",
        sessionID,
      );
      const { id, messageID } = parts.at(-1) ?? {};
      if (note)
        parts.push({
          id: `${id}w`,
          messageID,
          sessionID,
          type: "text",
          text: note,
          synthetic: true,
        });
    },
    /** @param {any} call @param {any} input */
    "tool.execute.before": async (call, { args }) => {
      const { denial } = await tell("PreToolUse", call.sessionID, tool(call, args));
      if (denial) throw new Error(denial);
    },
    /** @param {any} call @param {any} result */
    "tool.execute.after": async (call, result) => {
      const fields = { ...tool(call, call.args), tool_response: result?.output };
      const { note } = await tell("PostToolUse", call.sessionID, fields);
      if (note) result.output += `\n\n${note}`;
    },
    /** @param {{ event: any }} news */
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type !== "session.idle" || !agents.has(id)) return;
      await tell(agents.get(id)?.agent_id ? "SessionEnd" : "Stop", id);
    },
    dispose: async () => {
      for (const [id, { agent_id }] of agents) if (!agent_id) await tell("SessionEnd", id);
    },
  };
};
